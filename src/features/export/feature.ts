import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { ExportApi } from './types.ts';

export type { ExportApi, ExportFormat, ExportOptions, ExportSummary } from './types.ts';

function api(context: CrawlContext): ExportApi {
  return {
    async export(options) {
      const { runExport } = await import('./formats.ts');
      return runExport(context, options);
    },
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends ExportApi {}
}

export const exporting: Feature<ExportApi> = {
  api,
  commands: {
    export: () => import('./command.ts'),
  },
};
