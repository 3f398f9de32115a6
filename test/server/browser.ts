import { existsSync } from 'node:fs';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PATIENTLY } from './served.ts';

const CHROMIUM = process.env.TREADLIGHT_CHROMIUM ?? '/usr/bin/chromium';
const MISSING = `${CHROMIUM} is missing. Install Debian's chromium, or set TREADLIGHT_CHROMIUM.`;

// Every name and address but loopback fails to resolve, so the browser can reach only the test's servers.
const OFFLINE = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*', '--no-proxy-server'];

/** A tab in which any script error, breach of the content policy, or request to another server fails the test. */
async function openTab(browser, url, options) {
  const context = await browser.newContext(options);
  const faults = [];
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const tab = await context.newPage();
  tab.setDefaultTimeout(PATIENTLY.timeout);
  tab.on('pageerror', (error) => faults.push(error.message));
  tab.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  tab.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  await tab.goto(url);
  return tab;
}

/** `define` gets the function that opens a tab. Without Chromium the suite is skipped aloud, or fails under CI=true. */
export function describeInChromium(name, define) {
  const isMissing = !existsSync(CHROMIUM);
  if (isMissing && process.env.CI === 'true') return test(name, () => expect.fail(MISSING));
  if (isMissing) process.stderr.write(`Skipped "${name}". ${MISSING}\n`);
  describe.skipIf(isMissing)(name, { timeout: 120_000 }, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: CHROMIUM, args: OFFLINE });
    });
    afterAll(() => browser?.close());
    define((url, options = {}) => openTab(browser, url, options));
  });
}
