import type { Settings } from '../../core/settings/settings.ts';
import { Browser } from './browser/browser.ts';
import { findBrowser } from './browser/find-browser.ts';

/** Throws `missing-requirement` if no browser is installed. The caller must close it. */
export const browserOf = ({ browser, renderTabs }: Settings): Browser => new Browser(findBrowser(browser), renderTabs);

export { rendererOf } from './renderer.ts';
export type { Browser };
