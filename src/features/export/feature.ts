import type { CrawlContext } from '../../feature-support/context.ts';
import type { Exporting } from './types.ts';

export type { ExportFormat, Exporting, ExportOptions, ExportSummary } from './types.ts';

export function exporting(context: CrawlContext): Exporting {
  return {
    async export(options) {
      const { runExport } = await import('./formats.ts');
      return runExport(context, options);
    },
  };
}
