async function all(items, view = (item) => item) {
  const list = [];
  for await (const item of items) list.push(await view(item));
  return list;
}

/** What a store holds, as a program sees it. A later release may add fields, and must keep these. */
export async function contentsOf(crawl) {
  const withHistory = async (page) => ({
    ...page,
    body: page.hasContent ? (await page.body()).toString('latin1') : null,
    history: await crawl.history(page.url),
  });
  const contents = {
    records: await all(crawl.records({ all: true }), withHistory),
    outcomes: (await crawl.status()).outcomes,
    unread: await all(crawl.feed({ consumer: 'reader' }), ({ change, url, cursor }) => ({ change, url, cursor })),
    media: await all(crawl.media()),
    found: (await crawl.search('lichen')).map(({ url }) => url).sort(),
    cycles: (await crawl.cycles()).map(({ label, status }) => ({ label, status })),
    schedules: (await crawl.schedules()).map(({ name, cron }) => ({ name, cron })),
    blocks: await crawl.blocks(),
    settings: (await crawl.settings()).filter(({ kept }) => kept),
  };
  return JSON.parse(JSON.stringify(contents));
}
