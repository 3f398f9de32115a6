import { once } from 'node:events';
import type { Settings } from '../../core/settings/settings.ts';
import type { WorkerRun } from '../../feature-support/background-job.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { Browser } from './browser/browser.ts';

/** A run's browser outlasts its cycles and changes of settings. */
const browsers = new WeakMap<WorkerRun, Promise<Browser>>();

const hasRole = ({ role }: Settings): boolean => role.length === 0 || role.includes('render');

/** Null in a worker without the role. It throws if no browser is installed, but starts none yet. */
async function browserFor(run: WorkerRun, settings: Settings): Promise<Browser | null> {
  if (!hasRole(settings)) return null;
  const browser = browsers.get(run) ?? import('./index.ts').then(({ browserOf }) => browserOf(settings));
  browsers.set(run, browser);
  return browser;
}

export const render: Feature = {
  api: () => ({}),
  async checkSettings({ renderWait, renderClick }) {
    for (const selector of [renderWait, renderClick]) {
      if (selector !== null) (await import('./selectors.ts')).checkBrowserSelector(selector);
    }
  },
  async checkWorker(settings) {
    if (settings.render === 'off' || !hasRole(settings)) return;
    (await import('./browser/find-browser.ts')).findBrowser(settings.browser);
  },
  extension: async (run) => ({
    async load(settings) {
      if (!run || settings.render === 'off') return null;
      const { rendererOf } = await import('./renderer.ts');
      return { renderer: rendererOf(settings, await browserFor(run, settings)) };
    },
  }),
  job: async (_, run) => ({
    async run() {
      if (!run.fetchingEnded.aborted) await once(run.fetchingEnded, 'abort');
      await (await browsers.get(run))?.close();
    },
  }),
};
