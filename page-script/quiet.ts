// Tells when a page has stopped changing. Its requests are watched from outside; this file watches its timers and its document.

const LONGEST_TIMER_MS = 1000;
/** Timers that set further timers are awaited only this long after the page last made progress. */
const TIMER_CHAIN_MS = 2500;
/** For work that cannot be watched: compiling a script, or a read from IndexedDB. */
const UNSEEN_WORK_MS = 150;
/** A page with less text than this, or one that says "Loading", is given a second to show more. */
const LEAST_TEXT = 20;

// Taken before the page's scripts can replace them.
const native = {
  setTimeout: window.setTimeout.bind(window),
  clearTimeout: window.clearTimeout.bind(window),
  requestAnimationFrame: window.requestAnimationFrame.bind(window),
  postTask: scheduler.postTask.bind(scheduler),
  now: performance.now.bind(performance),
  max: Math.max,
  Promise,
  URL,
  Element,
  MouseEvent,
};

const timers = new Map<unknown, { setAt: number; delay: number; repeats: boolean }>();
const shadowRoots = new Set<ShadowRoot>();
const workers: Worker[] = [];
const activity = {
  /** When a reply last came, or the document last grew. */
  progressAt: 0,
  /** When we last scrolled or clicked. */
  actedAt: 0,
  changedAt: 0,
  frameAskedAt: -1,
  unseenWorkUntil: 0,
  largestSize: 0,
};
let wake = (): void => {};

const changes = new MutationObserver(() => {
  activity.changedAt = native.now();
  wake();
});
const watchChanges = (root: Node): void =>
  changes.observe(root, { subtree: true, childList: true, characterData: true });

/** Calls `listener` after each call of a method, which otherwise stays as it is. */
function afterCall<Owner extends object>(
  owner: Owner,
  name: keyof Owner,
  listener: (result: unknown, args: unknown[]) => void,
): void {
  const apply = (method: () => unknown, self: unknown, args: unknown[]): unknown => {
    const result = Reflect.apply(method, self, args);
    listener(result, args);
    return result;
  };
  owner[name] = new Proxy(owner[name] as () => unknown, { apply }) as Owner[keyof Owner];
}

function watchActivity(): void {
  const addTimer =
    (repeats: boolean) =>
    (id: unknown, [, written]: unknown[]): void => {
      const delay = Number(written) || 0;
      if (delay <= LONGEST_TIMER_MS) timers.set(id, { setAt: native.now(), delay, repeats });
    };
  const removeTimer = (_: unknown, [id]: unknown[]): void => void (timers.delete(id) && wake());
  const expectUnseenWork = (): void => {
    activity.unseenWorkUntil = native.now() + UNSEEN_WORK_MS;
  };
  afterCall(window, 'setTimeout', addTimer(false));
  afterCall(window, 'setInterval', addTimer(true));
  afterCall(window, 'clearTimeout', removeTimer);
  afterCall(window, 'clearInterval', removeTimer);
  afterCall(window, 'requestAnimationFrame', () => {
    activity.frameAskedAt = native.now();
  });
  window.Worker = new Proxy(Worker, {
    construct(...args) {
      const worker: Worker = Reflect.construct(...args);
      // Until it answers, a worker is awaited as if it were an interval.
      const expectAnswer = (): void => addTimer(true)(worker, []);
      expectAnswer();
      afterCall(worker, 'postMessage', expectAnswer);
      for (const type of ['message', 'error']) worker.addEventListener(type, () => removeTimer(null, [worker]));
      workers.push(worker);
      return worker;
    },
  });
  afterCall(IDBFactory.prototype, 'open', expectUnseenWork);
  afterCall(IDBDatabase.prototype, 'transaction', expectUnseenWork);
  afterCall(Element.prototype, 'attachShadow', (result) => {
    const root = result as ShadowRoot;
    if (root.mode !== 'open') return;
    shadowRoots.add(root);
    watchChanges(root);
  });
  // As timers, these are awaited like any other.
  window.requestIdleCallback = (callback) =>
    window.setTimeout(() => callback({ didTimeout: false, timeRemaining: () => 50 }), 1);
  window.cancelIdleCallback = (id) => window.clearTimeout(id);
  watchChanges(document);
  document.addEventListener('readystatechange', () => wake());
}

/** Ends early when the document changes or a timer is cleared. */
const pause = (ms: number): Promise<void> =>
  new native.Promise((resolve) => {
    const id = native.setTimeout(resolve, ms);
    wake = () => {
      native.clearTimeout(id);
      resolve();
    };
  });

/** Waits for a frame, and then for the tasks that it leaves. A busy or hidden page may never get that far. */
const nextFrame = (): Promise<void> =>
  new native.Promise((resolve) => {
    native.setTimeout(resolve, 500);
    native.requestAnimationFrame(() => native.postTask(resolve, { priority: 'background' }));
  });

function findAll(selector: string): Element[] {
  return [document, ...shadowRoots].flatMap((root) => [...root.querySelectorAll(selector)]);
}

function noteGrowth(): void {
  let size = document.getElementsByTagName('*').length + (document.body?.textContent.length ?? 0);
  for (const root of shadowRoots) size += root.host.isConnected ? root.textContent.length : 0;
  if (size <= activity.largestSize) return;
  activity.largestSize = size;
  activity.progressAt = native.max(activity.progressAt, activity.changedAt);
}

/** When the last timer that is worth waiting for will have fired. */
function timersEndAt(since: number): number {
  const { progressAt, actedAt } = activity;
  const latest = native.max(progressAt + TIMER_CHAIN_MS, actedAt + LONGEST_TIMER_MS + UNSEEN_WORK_MS);
  let end = 0;
  for (const [id, { setAt, delay, repeats }] of timers) {
    const dueAt = repeats
      ? native.max(progressAt + LONGEST_TIMER_MS, native.max(setAt, actedAt) + delay)
      : setAt + delay;
    if (!repeats && dueAt < since) timers.delete(id);
    else if (dueAt <= latest) end = native.max(end, dueAt);
  }
  return end;
}

function looksUnfinished(): boolean {
  // biome-ignore lint/performance/useDomNodeTextContent: hidden text and scripts must not count
  const text = shadowRoots.size > 0 ? null : (document.body?.innerText.trim() ?? '');
  return text !== null && (text.length < LEAST_TEXT || /^loading\W*$/im.test(text));
}

/** Resolves when nothing more is to be expected without a further reply. The arguments say how long ago the last ones came. */
async function settle(msSinceReply: number, msSinceScript: number, selector: string | null): Promise<void> {
  activity.progressAt = native.max(activity.progressAt, native.now() - msSinceReply);
  const scriptAt = native.now() - msSinceScript;
  for (;;) {
    while (document.readyState !== 'complete' || (selector && findAll(selector).length === 0)) await pause(100);
    const startedAt = native.now();
    await nextFrame();
    noteGrowth();
    const { progressAt, actedAt, changedAt, frameAskedAt, unseenWorkUntil } = activity;
    const waitUntil = native.max(
      timersEndAt(startedAt),
      unseenWorkUntil < progressAt + TIMER_CHAIN_MS ? unseenWorkUntil : 0,
      changedAt < scriptAt ? scriptAt + UNSEEN_WORK_MS : 0,
      looksUnfinished() ? progressAt + LONGEST_TIMER_MS : 0,
    );
    const isAnimating = native.max(changedAt, frameAskedAt) > startedAt;
    if (waitUntil > startedAt) await pause(waitUntil - native.now() + 1);
    else if (!isAnimating || startedAt > native.max(progressAt, actedAt) + UNSEEN_WORK_MS) return;
  }
}
