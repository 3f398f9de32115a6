// A worker process with the renderer that needs no browser. Its argument is the options of `openCrawl`, in JSON.
import { links } from '../../dist/features/links/feature.js';
import { openCrawl } from '../../dist/index.js';
import { concatenating } from './renderer.mjs';

links.extension = async () => ({ load: async () => ({ renderer: concatenating }) });
const crawl = await openCrawl(JSON.parse(process.argv[2]));
await crawl.work();
await crawl.close();
