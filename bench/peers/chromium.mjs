// What rendering would cost: headless Chromium loads known URLs, runs their scripts, and hands over the document.
import { openSync, readFileSync, writeSync } from 'node:fs';
import { chromium } from 'playwright-core';

const TABS = 4;
/** It may reach nothing but the lab web. */
const OFFLINE = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*', '--no-proxy-server'];

const [seeds, paths] = process.argv.slice(2).map((file) => readFileSync(file, 'utf8').trim().split('\n'));
const output = openSync('bodies', 'w');
const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args: OFFLINE });

async function runTab() {
  const tab = await browser.newPage();
  for (let seed = seeds.pop(); seed; seed = seeds.pop()) {
    for (const path of paths) {
      await tab.goto(new URL(path, seed).href);
      writeSync(output, await tab.content());
    }
  }
}

await Promise.all(Array.from({ length: TABS }, runTab));
await browser.close();
