import type { CrawlContext } from './context.ts';
import type { Exporting } from './exporting-types.ts';

export type { ExportFormat, Exporting, ExportOptions, ExportSummary } from './exporting-types.ts';

export function exporting(context: CrawlContext): Exporting {
  return {
    async export(options) {
      const { runExport } = await import('./exporting-formats.ts');
      return runExport(context, options);
    },
  };
}
