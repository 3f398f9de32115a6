import type { Feature } from '../../feature-support/feature.ts';
import type { ExportOptions, ExportSummary } from './types.ts';

export interface ExportApi {
  /** Streams records in bounded memory. A file appears only once it is whole. */
  export(options: ExportOptions): Promise<ExportSummary>;
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends ExportApi {}
}

export const exporting: Feature<ExportApi> = {
  api: (context) => ({ export: async (options) => (await import('./formats.ts')).runExport(context, options) }),
  commands: { export: () => import('./command.ts') },
  routes: () => import('./routes.ts'),
};
