import type { Extension } from '../../engine/extension.ts';
import { forgetMedia } from './tables/uses.ts';

export const extension: Extension = { purge: forgetMedia };
