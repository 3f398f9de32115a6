import type { Feature } from '../../feature-support/feature.ts';

export type * from './types.ts';

declare module '../export/index.ts' {
  interface ExportFormatNames {
    chunks: true;
  }
}

export const documents: Feature = {
  api: () => ({}),
  exportFormats: [
    {
      name: 'chunks',
      output: 'text',
      fileName: 'chunks.jsonl',
      takes: ['content', 'chunkSize', 'splitSize'],
      write: async (context, options) => (await import('./export-chunks.ts')).exportChunks(context, options),
    },
  ],
};
