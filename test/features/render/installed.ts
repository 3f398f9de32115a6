import { describe, expect, test } from 'vitest';
import { orNull } from '../../../src/core/errors.ts';
import { findBrowser } from '../../../src/features/render/browser/find-browser.ts';

export const BROWSER = orNull(() => findBrowser(process.env.TREADLIGHT_CHROMIUM ?? null));
const MISSING = "No browser was found. Install Debian's chromium, or set TREADLIGHT_CHROMIUM.";

/** Without a browser the suite is skipped aloud, or fails under CI=true. */
export function describeWithBrowser(name, define) {
  if (!BROWSER && process.env.CI === 'true') return test(name, () => expect.fail(MISSING));
  if (!BROWSER) process.stderr.write(`Skipped "${name}". ${MISSING}\n`);
  describe.skipIf(!BROWSER)(name, { timeout: 120_000 }, define);
}
