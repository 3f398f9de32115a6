// Crawlee's PlaywrightCrawler, with all its tabs open from the start, and state in memory only.
import { openSync, readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';

/** It may reach nothing but the lab web. */
const OFFLINE = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*', '--no-proxy-server'];

const [seedFile, installedManifest, executablePath, , tabs] = process.argv.slice(2);
const { PlaywrightCrawler, Configuration, LogLevel, log } = createRequire(installedManifest)('@crawlee/playwright');
const output = openSync('bodies', 'w');

log.setLevel(LogLevel.ERROR);
const options = {
  minConcurrency: Number(tabs),
  maxConcurrency: Number(tabs),
  maxRequestRetries: 0,
  useSessionPool: false,
  persistCookiesPerSession: false,
  respectRobotsTxtFile: true,
  browserPoolOptions: { useFingerprints: false },
  launchContext: { launchOptions: { executablePath, args: [...OFFLINE, '--disable-gpu'] } },
  async requestHandler({ page, enqueueLinks }) {
    // It is told what to wait for, which is quicker than waiting for the network to be idle.
    await page.waitForSelector('article', { state: 'attached' });
    writeSync(output, await page.content());
    await enqueueLinks({ strategy: 'same-origin' });
  },
};
const configuration = new Configuration({ persistStorage: false, availableMemoryRatio: 0.5 });
await new PlaywrightCrawler(options, configuration).run(readFileSync(seedFile, 'utf8').trim().split('\n'));
