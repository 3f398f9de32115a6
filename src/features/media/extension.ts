import type { Extension } from '../../engine/extension.ts';
import { forgetMedia } from './tables/uses.ts';
import { writeMedia } from './tables/write-media.ts';

export const extension: Extension = {
  load: async ({ media }, sql) =>
    media.length > 0 ? (await import('./download/steps.ts')).mediaSteps(media, sql) : null,
  write: writeMedia,
  purge: forgetMedia,
};
