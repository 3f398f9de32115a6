import { NoAnswer } from '../api.ts';
import { type Child, show } from '../dom.ts';

/** Starts its work when it reaches the page, which the copies that later refreshes make never do. */
class LoadOnce extends HTMLElement {
  start?: () => void;

  connectedCallback() {
    this.start?.();
    this.start = undefined;
  }
}
customElements.define('load-once', LoadOnce);

/** Content that is the same for as long as `key` is, such as a stored file, so that refreshes do not fetch it again. */
export function loadOnce(key: string, load: () => Promise<Child>, failure: (message: string) => Child) {
  const element = new LoadOnce();
  element.dataset.key = key;
  const fail = (error: Error) => {
    // Without its key, the next refresh replaces it and so tries again.
    if (error instanceof NoAnswer) delete element.dataset.key;
    return failure(error.message);
  };
  element.start = async () => show(element, await load().catch(fail));
  return element;
}
