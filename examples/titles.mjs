// Prints the title of each page as it is crawled: node examples/titles.mjs URL
import { openCrawl } from 'treadlight';

const crawl = await openCrawl({ store: './titles-data', contact: 'ops@example.com', allowNet: 'loopback' });
await crawl.seed([process.argv[2]]);
for await (const page of crawl.run()) console.log(page.url, page.title);
await crawl.close();
