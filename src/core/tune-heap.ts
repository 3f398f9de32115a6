import { setFlagsFromString } from 'node:v8';

/**
 * For a process that is ours alone. A worker's heap is small and its buffers are many, so by default V8 would
 * collect the whole heap about twice a second.
 */
export function tuneHeap(): void {
  setFlagsFromString('--heap-growing-percent=150');
}
