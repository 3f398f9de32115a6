// The driver: a child process that runs Playwright and one browser. A page can flood Playwright with events of any size,
// so that must not happen in a worker. The driver ends when its worker or its browser does, and takes the browser along.
import { rmSync } from 'node:fs';
import { messageOf } from '../../../core/errors.ts';
import { launchBrowser, limitMemory } from './launch.ts';
import { CRASHED, type FromDriver, type PageJob, type Reply, type ToDriver } from './protocol.ts';
import { siteOf } from './request-rules.ts';
import { Tab } from './tab.ts';

interface OpenPage {
  finish: AbortController;
  replies: Map<number, (reply: Reply | null) => void>;
  tab?: Tab;
}

const CLOSE_WHEN_IDLE_MS = 15_000;

const [executable = '', folder = '', maxTabs = '1'] = process.argv.slice(2);
const pages = new Map<number, OpenPage>();
/** The one that has been idle longest is first. */
let idleTabs: { key: string; tab: Tab; cleared: Promise<void>; timer: NodeJS.Timeout }[] = [];
let lastRequest = 0;

const send = (message: FromDriver): void => void process.send?.(message, () => {});

// On exit, Playwright kills the browser's process group. If this process is killed, the browser ends as its pipe closes.
process.on('disconnect', () => process.exit());
if (!process.connected) process.exit();
const launched = launchBrowser(executable);
process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
launched.then((browser) => limitMemory(browser.on('disconnected', () => process.exit()))).catch(() => {});

async function takeTab(key: string, userAgent: string): Promise<Tab> {
  idleTabs = idleTabs.filter(({ tab }) => tab.isUsable);
  const at = idleTabs.findIndex((idle) => idle.key === key);
  const [idle] = at < 0 ? [] : idleTabs.splice(at, 1);
  clearTimeout(idle?.timer);
  await idle?.cleared;
  if (idle?.tab.isUsable) return idle.tab;
  if (idleTabs.length + pages.size > Number(maxTabs)) void idleTabs.shift()?.tab.close();
  return Tab.open(await launched, userAgent);
}

async function render(page: number, job: PageJob): Promise<void> {
  const open: OpenPage = { finish: new AbortController(), replies: new Map() };
  pages.set(page, open);
  try {
    await launched;
  } catch (error) {
    return send({ page, type: 'no-browser', cause: messageOf(error) });
  }
  const key = `${siteOf(job.url)} ${job.userAgent}`;
  const tab = await takeTab(key, job.userAgent).catch(() => undefined);
  let result = CRASHED;
  if (tab && pages.has(page)) {
    open.tab = tab;
    send({ page, type: 'opened' });
    result = await tab.render(
      job,
      (request) =>
        new Promise((resolve) => {
          open.replies.set(++lastRequest, resolve);
          send({ page, type: 'request', id: lastRequest, request });
        }),
      open.finish.signal,
    );
  }
  pages.delete(page);
  send({ page, type: 'done', result });
  if (!tab) return;
  const timer = setTimeout(() => void tab.close(), CLOSE_WHEN_IDLE_MS);
  idleTabs.push({ key, tab, cleared: tab.clear(job.url), timer });
}

process.on('message', (message: ToDriver) => {
  const open = pages.get(message.page);
  if (message.type === 'render') void render(message.page, message.job);
  else if (message.type === 'reply') open?.replies.get(message.request)?.(message.reply);
  else if (message.type === 'finish') open?.finish.abort();
  else if (pages.delete(message.page)) void open?.tab?.close();
});
