import type { Feature } from '../../feature-support/feature.ts';

export const capture: Feature = {
  api: () => ({}),
  extension: async () => (await import('./extension.ts')).extension,
  recordedUrls: async (sql, block) => (await import('./purge.ts')).recordedUrls(sql, block),
  deleteOldRows: async (deps, before) => (await import('./old-rows.ts')).deleteOldRows(deps, before),
};
