import type { Feature } from '../../feature-support/feature.ts';
import type { GetApi } from './types.ts';

export type * from './types.ts';

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends GetApi {}
}

export const get: Feature<GetApi> = {
  api: (context) => ({
    get: (url, options = {}) =>
      context.finishBeforeClose(import('./get-page.ts').then(({ getPage }) => getPage(context, url, options))),
  }),
  commands: { get: () => import('./command.ts') },
};
