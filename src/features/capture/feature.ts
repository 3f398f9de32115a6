import type { Feature } from '../../feature-support/feature.ts';

declare module '../export/index.ts' {
  interface ExportFormatNames {
    wacz: true;
    mirror: true;
  }
}

export const capture: Feature = {
  api: () => ({}),
  extension: async () => (await import('./extension.ts')).extension,
  exportFormats: [
    {
      name: 'wacz',
      output: 'binary',
      extension: /\.wacz$/i,
      takes: [],
      write: async (context, request) => (await import('./export/wacz.ts')).exportWacz(context, request),
    },
    {
      name: 'mirror',
      output: 'folder',
      takes: ['prune'],
      write: async (context, request) => (await import('./mirror/mirror-export.ts')).exportMirror(context, request),
    },
  ],
  recordedEntries: async (...given) => (await import('./export/recorded-entries.ts')).recordedEntries(...given),
  recordedUrls: async (sql, block) => (await import('./purge.ts')).recordedUrls(sql, block),
  deleteOldRows: async (deps, before) => (await import('./old-rows.ts')).deleteOldRows(deps, before),
};
