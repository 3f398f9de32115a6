"""Scrapy, tuned by the "Broad Crawls" page of its documentation."""

from pathlib import Path
from urllib.parse import urlsplit

import scrapy
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor


class LabSpider(scrapy.Spider):
    name = "lab"
    custom_settings = {
        "CONCURRENT_REQUESTS": 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_DELAY": 0,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "REACTOR_THREADPOOL_MAXSIZE": 20,
        "COOKIES_ENABLED": False,
        "RETRY_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
    }

    def __init__(self, seeds, **kwargs):
        super().__init__(**kwargs)
        self.seeds = Path(seeds).read_text().split()
        self.hosts = {urlsplit(seed).netloc for seed in self.seeds}
        self.links = LinkExtractor()
        self.output = open("bodies", "wb")

    async def start(self):
        for request in self.start_requests():
            yield request

    def start_requests(self):
        # Scrapy before 2.13 calls this in place of start().
        return map(scrapy.Request, self.seeds)

    def parse(self, response):
        self.output.write(response.body)
        if isinstance(response, HtmlResponse):
            for link in self.links.extract_links(response):
                if urlsplit(link.url).netloc in self.hosts:
                    yield scrapy.Request(link.url)
