// Crawlee's CheerioCrawler, tuned by its guide to scaling: high concurrency from the start, and state in memory only.
import { openSync, readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';

const [seedFile, installedManifest] = process.argv.slice(2);
const { CheerioCrawler, Configuration, LogLevel, log } = createRequire(installedManifest)('@crawlee/cheerio');
const seeds = readFileSync(seedFile, 'utf8').trim().split('\n');
const origins = new Set(seeds.map((seed) => new URL(seed).origin));
const output = openSync('bodies', 'w');

log.setLevel(LogLevel.ERROR);
const options = {
  minConcurrency: 20,
  maxConcurrency: 100,
  maxRequestRetries: 0,
  useSessionPool: false,
  persistCookiesPerSession: false,
  respectRobotsTxtFile: true,
  async requestHandler({ body, enqueueLinks }) {
    writeSync(output, body);
    await enqueueLinks({
      strategy: 'all',
      transformRequestFunction: (request) => origins.has(new URL(request.url).origin) && request,
    });
  },
};
await new CheerioCrawler(options, new Configuration({ persistStorage: false, availableMemoryRatio: 0.5 })).run(seeds);
