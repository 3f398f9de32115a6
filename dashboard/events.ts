// Listeners are looked up when an event comes, so that an element can take over those of its newer copy.

type Listener = (this: Element, event: Event) => unknown;

const listeners = new WeakMap<Element, Map<string, Listener>>();

/** A button whose listener returns a promise is busy until that has settled. */
function dispatch(this: Element, event: Event): void {
  const result = listeners.get(this)?.get(event.type)?.call(this, event);
  if (!(result instanceof Promise && this instanceof HTMLButtonElement)) return;
  this.ariaBusy = 'true';
  result.finally(() => this.removeAttribute('aria-busy'));
}

export function listen(element: Element, type: string, listener: Listener): void {
  listeners.set(element, (listeners.get(element) ?? new Map()).set(type, listener));
  element.addEventListener(type, dispatch);
}

export function copyListeners(from: Element, to: Element): void {
  listeners.delete(to);
  for (const [type, listener] of listeners.get(from) ?? []) listen(to, type, listener);
}
