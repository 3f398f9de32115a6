import type { CrawlContext } from '../../feature-support/context.ts';
import type { ExportApi } from './types.ts';

export type { ExportApi, ExportFormat, ExportOptions, ExportSummary } from './types.ts';

export function exporting(context: CrawlContext): ExportApi {
  return {
    async export(options) {
      const { runExport } = await import('./formats.ts');
      return runExport(context, options);
    },
  };
}
