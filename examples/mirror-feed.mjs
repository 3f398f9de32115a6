// Keeps a JSON file of titles equal to a store, reading only what changed: node examples/mirror-feed.mjs STORE FILE
import { readFile, rename, writeFile } from 'node:fs/promises';
import { openCrawl } from 'treadlight';

const [store, file] = process.argv.slice(2);
const crawl = await openCrawl({ store, create: false });
const titles = JSON.parse(await readFile(file, 'utf8').catch(() => '{}'));
let last = null;
for await (const change of crawl.feed({ consumer: 'titles' })) {
  if (change.change === 'removed') delete titles[change.url];
  else titles[change.url] = change.title;
  last = change;
}
// Acknowledging only after the file is in place means that a crash repeats changes, and loses none.
await writeFile(`${file}.new`, JSON.stringify(titles, null, 2));
await rename(`${file}.new`, file);
await last?.ack();
await crawl.close();
