// Runs in every frame of a rendered page, before the page's own scripts. Nothing here is a guard, since a page could undo it:
// features are taken away so that pages fall back at once, instead of waiting for a connection that cannot be made.

function removeFeatures(): void {
  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport', 'SharedWorker']) {
    Reflect.deleteProperty(window, name);
  }
  Reflect.deleteProperty(Navigator.prototype, 'serviceWorker');
  // The entries before this one are other pages that used the tab.
  for (const name of ['back', 'go'] as const) History.prototype[name] = () => {};
  // In a sandbox, setting it would throw. Elsewhere it does nothing.
  Object.defineProperty(Document.prototype, 'domain', { set() {} });
  // Each message would be sent to the driver.
  for (const name of ['debug', 'log', 'info', 'warn', 'error', 'trace', 'table', 'dir'] as const) {
    console[name] = () => {};
  }
}

const replaceUrl = history.replaceState.bind(history, null, '');

/** Quietens a page that has been read, until the tab's next page replaces it. A blank page would cost as much as a real one. */
function end(): void {
  document.documentElement?.remove();
  for (const worker of workers) worker.terminate();
  const last = native.setTimeout(() => {});
  for (let id = last; id > 0 && id > last - 100_000; id--) native.clearTimeout(id);
  Object.assign(window, { setTimeout: () => 0, setInterval: () => 0, requestAnimationFrame: () => 0 });
}

/** Going to another route of the same URL would not load the page anew. */
const forgetUrl = (): void => replaceUrl(`${location.origin}/${Math.random()}`);

removeFeatures();
if (window === top && location.protocol.startsWith('http')) {
  // These stay with a tab from one page to the next.
  window.name = '';
  try {
    sessionStorage.clear();
  } catch {
    // The page's own policy gives it no storage.
  }
  // A page would use these to store its state, after its storage was cleared for the next one.
  for (const type of ['pagehide', 'visibilitychange']) {
    window.addEventListener(type, (event) => event.stopImmediatePropagation(), true);
  }
  watchActivity();
  watchObservers();
  const value = { settle, scrollDown, clickFirst, snapshot, end, forgetUrl, size: () => activity.largestSize };
  Object.defineProperty(window, '__treadlight', { value: Object.freeze(value) });
}
