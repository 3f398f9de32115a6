// The entry point of each process that `workers` starts.
import { loadChild } from '../features/crawl/index.ts';
import { openContext } from './open-context.ts';

(await loadChild()).runAsChild(openContext);
