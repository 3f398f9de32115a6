import { once } from 'node:events';
import type { Settings } from '../../core/settings/settings.ts';
import type { WorkerRun } from '../../feature-support/background-job.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { Browser } from './browser/browser.ts';

/** A run's browser outlasts its cycles and changes of settings. */
const browsers = new WeakMap<WorkerRun, Promise<Browser>>();

/** Null in a worker without the role. It throws if no browser is installed, but starts none yet. */
async function browserFor(run: WorkerRun, settings: Settings): Promise<Browser | null> {
  if (settings.role.length > 0 && !settings.role.includes('render')) return null;
  const browser = browsers.get(run) ?? import('./index.ts').then(({ browserOf }) => browserOf(settings));
  browsers.set(run, browser);
  return browser;
}

export const render: Feature = {
  api: () => ({}),
  extension: async (run) => ({
    async load(settings) {
      if (!run || settings.render === 'off') return null;
      const { rendererOf } = await import('./renderer.ts');
      return { renderer: rendererOf(settings, await browserFor(run, settings)) };
    },
  }),
  async job(context, run) {
    const settings = await context.settings();
    // So that a worker without a browser refuses before it joins the crawl.
    if (settings.render !== 'off') await browserFor(run, settings);
    return {
      async run() {
        if (!run.fetchingEnded.aborted) await once(run.fetchingEnded, 'abort');
        await (await browsers.get(run))?.close();
      },
    };
  },
};
