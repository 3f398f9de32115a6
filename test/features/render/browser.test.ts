import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../../src/core/clock.ts';
import { Browser } from '../../../src/features/render/browser/browser.ts';
import { launchBrowser } from '../../../src/features/render/browser/launch.ts';
import { temporaryFolder } from '../../support/crawl.ts';
import { BROWSER, describeWithBrowser } from './installed.ts';

// No server is at these addresses: each request is answered by the test's `fetch`.
const SITE = 'http://127.0.0.2:8000';
const OTHER = 'http://127.0.0.3:8000';
const WORDS = 'enough words to be a whole page';

const reply = (body, type = 'text/javascript', more = {}) => ({
  status: 200,
  statusText: '',
  body: Buffer.from(body),
  ...more,
  headers: ['Content-Type', type, ...(more.headers ?? [])],
});

const jobOf = (code, more = {}) => ({
  url: `${SITE}/`,
  reply: reply(`<!doctype html><p>${WORDS}</p><div id=app></div><script>${code}</script>`, 'text/html'),
  charset: 'utf-8',
  userAgent: 'treadlight/test',
  maxBytes: 2 ** 20,
  waitFor: null,
  click: null,
  ...more,
});

/** TCP and UDP ports of our own, which count whatever reaches them. */
async function startListener() {
  const seen = [];
  const tcp = createServer((socket) => seen.push('tcp') && socket.destroy()).listen(0, '127.0.0.1');
  const udp = createSocket('udp4').on('message', () => seen.push('udp'));
  await Promise.all([once(tcp, 'listening'), once(udp.bind(0, '127.0.0.1'), 'listening')]);
  onTestFinished(() => void [tcp.close(), udp.close()]);
  return { seen, tcp: `127.0.0.1:${tcp.address().port}`, udp: `127.0.0.1:${udp.address().port}` };
}

/** Every way that a script knows to reach a server. */
const reachOut = ({ tcp, udp }) => `
  for (const attempt of [
    () => fetch('http://${tcp}/fetch?' + Math.random(), { mode: 'no-cors', keepalive: true }),
    () => fetch('http://${tcp.replace('127.0.0.1', 'localhost')}/name', { mode: 'no-cors' }),
    () => new WebSocket('ws://${tcp}/'),
    () => new EventSource('http://${tcp}/events'),
    () => new WebTransport('https://${udp}/'),
    () => navigator.sendBeacon('http://${tcp}/beacon'),
    () => navigator.serviceWorker.register('/worker.js'),
    () => new SharedWorker('/worker.js'),
    () => open('http://${tcp}/popup'),
    () => {
      const turn = { urls: ['turn:${udp}', 'turn:${tcp}?transport=tcp'], username: 'a', credential: 'b' };
      self.peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:${udp}' }, turn] });
      peer.createDataChannel('');
      return peer.setLocalDescription();
    },
    () => document.body.insertAdjacentHTML('beforeend',
      ['preconnect', 'dns-prefetch', 'prefetch', 'prerender'].map((rel) => '<link rel=' + rel + ' href=http://${tcp}/link>').join('') +
      '<img src=http://${tcp}/picture><iframe src=http://${tcp}/frame></iframe><video autoplay src=http://${tcp}/film></video>'),
    () => document.body.append(Object.assign(document.createElement('script'), {
      type: 'speculationrules', text: '{"prefetch":[{"urls":["http://${tcp}/a"]}],"prerender":[{"urls":["/b"]}]}' })),
  ]) (async () => attempt())().catch(() => {});`;

function descendantsOf(pid) {
  const rows = execFileSync('ps', ['-eo', 'pid=,ppid=,args='], { encoding: 'utf8' }).trim().split('\n');
  const all = rows.map((row) => /(\d+)\s+(\d+) (.*)/.exec(row)).map(([, id, parent, args]) => ({ id, parent, args }));
  const family = [{ id: `${pid}`, args: '' }];
  for (const { id } of family) family.push(...all.filter(({ parent }) => parent === id));
  return family.slice(1);
}

const isRunning = ({ id }) =>
  new RegExp(`^\\s*${id} +[^Z ]`, 'm').test(execFileSync('ps', ['-eo', 'pid=,stat='], { encoding: 'utf8' }));

describeWithBrowser('the browser', () => {
  const browser = new Browser(BROWSER, 4);
  afterAll(() => browser.close());

  /** `files` maps a path, or a URL on another site, to a script, a reply, or a function that gives one. */
  async function render(code, { files = {}, job = {}, ...options } = {}) {
    const requests = [];
    async function fetch(request) {
      requests.push(request);
      const file = files[request.url.replace(SITE, '').split('?')[0]];
      const answer = typeof file === 'function' ? await file(request) : file;
      return typeof answer === 'string' ? reply(answer) : (answer ?? null);
    }
    const page = await browser.render(jobOf(code, job), { fetch, timeoutMs: 60_000, ...options });
    return {
      ...page,
      requests,
      paths: requests.map(({ url }) => url.replace(SITE, '')),
      shown: /<div id="app">(.*)<\/div>/s.exec(page.html)?.[1],
      refusals: Object.fromEntries(page.refused.map(({ url, refused }) => [url.replace(SITE, ''), refused])),
    };
  }

  test('waits for requests, modules, workers and timers of up to a second, and no longer ones', async () => {
    const files = {
      '/data': () => setTimeout(100, '"data"'),
      '/part.js': 'export default "module"',
      '/worker.js': 'onmessage = async () => postMessage(await (await fetch("/data")).json() + " by a worker")',
    };
    const code = `(async () => {
      setTimeout(() => app.append('too late'), 50_000);
      const parts = [await (await fetch('/data')).json()];
      await new Promise((resolve) => setTimeout(resolve, 1000));
      parts.push((await import('/part.js')).default);
      const worker = new Worker('/worker.js');
      worker.onmessage = ({ data }) => setTimeout(() => app.append([...parts, data, navigator.userAgent].join()), 200);
      worker.postMessage('');
    })()`;
    const page = await render(code, { files });
    expect(page).toMatchObject({ shown: 'data,module,data by a worker,treadlight/test', limits: [], refused: [] });
    expect(page.paths).toEqual(['/data', '/part.js', '/worker.js', '/data']);
  });

  test('writes shadow roots in place, in UTF-8, without noscript, and with the base that a router left', async () => {
    const html = `<meta charset=latin1><noscript>Turn it on</noscript><div id=app><b slot=a>café</b><i>unslotted</i></div><script>
      app.attachShadow({ mode: 'open' }).innerHTML = '<style>b{}</style><h1><slot name=a>fallback</slot></h1><p id=in>';
      app.shadowRoot.lastChild.attachShadow({ mode: 'open' }).innerHTML = '<a href=next>next</a>';
      history.replaceState(0, '', '/en/home'); var URL = '/api'; function Element() {}</script>`;
    const job = { reply: reply(Buffer.from(html, 'latin1'), 'text/plain'), charset: 'windows-1252' };
    const page = await render('', { job });
    expect(page.shown).toBe(
      '<h1><slot name="a"><b slot="a">café</b></slot></h1><p id="in"><a href="next">next</a></p>',
    );
    expect(page.html).toContain(`<head><meta charset="utf-8"><base href="${SITE}/en/home"></head>`);
  });

  test("takes docsify's anchors for anchors, and each route of a URL for a page", async () => {
    const code = `$docsify = {}; app.innerHTML = '<h2><a class=anchor href="#/a?id=x">' + location.hash + '</a></h2><a href="#/b?id=y"></a>'`;
    for (const route of ['#/a', '#/b']) {
      const { shown } = await render(code, { job: { url: `${SITE}/${route}` } });
      expect(shown).toBe(`<h2>${route}</h2><a href="#/b#y"></a>`);
    }
  });

  test('scrolls to what the page watches, and on for more up to a limit', async () => {
    const page = await render(`
      app.innerHTML = '<p style="height:3000px"></p><p id=lazy></p><p style="height:3000px"></p>';
      new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && (lazy.textContent = 'seen')).observe(lazy);
      onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 100 &&
        app.insertAdjacentHTML('beforeend', '<p style="height:1000px">more</p>')`);
    expect(page.shown).toContain('seen');
    expect(page.shown.match(/more/g)).toHaveLength(20);
    expect(page.limits).toEqual(['it was scrolled only 20 times']);
  });

  test('waits for a selector, and clicks while that shows more', async () => {
    const code = `let n = 0;
      const more = async () => { app.append(await (await fetch('/more?' + ++n)).text()); if (n === 12) button.remove(); };
      const button = Object.assign(document.createElement('button'), { onclick: more });
      setTimeout(() => document.body.append(button), 1200)`;
    const page = await render(code, { files: { '/more': 'x' }, job: { waitFor: 'button', click: 'button' } });
    expect(page).toMatchObject({ shown: 'x'.repeat(12), limits: [] });
  });

  test('reports where a script navigates to, and does not go there', async () => {
    expect(await render(`location.href = '/next#/a'`)).toMatchObject({ url: `${SITE}/next#/a`, paths: [] });
    expect(await render(`app.append('stays'); history.back(); location.reload()`)).toMatchObject({ shown: 'stays' });
  });

  test('sends only GETs and POSTs to its own site, and no form, picture, font, beacon, popup or download', async () => {
    const page = await render(`
      app.innerHTML = '<img src=/a.png onerror=remove()><p style="font-family:f">x</p><form action=/get></form>' +
        '<form method=post action=/post target=frame></form><iframe name=frame></iframe><a download href=/file></a>' +
        '<style>@font-face{font-family:f;src:url(/f.woff)}</style><link rel=prefetch href=/next>';
      alert(1); confirm(2); open('/popup'); navigator.sendBeacon('/beacon'); app.querySelector('a').click();
      for (const form of document.forms) form.submit();
      fetch('/graphql', { method: 'POST', body: new Uint8Array([0, 255]) });
      fetch('/cart', { method: 'DELETE' });
      fetch('${OTHER}/track', { method: 'POST', body: '{}', headers: { 'content-type': 'application/json' } })`);
    expect(page.shown).toContain('<img');
    expect(page.requests).toMatchObject([{ url: `${SITE}/graphql`, body: Buffer.from([0, 255]) }]);
    expect(page.refusals).toMatchObject({ '/a.png': 'not-needed', '/cart': 'method', [`${OTHER}/track`]: 'method' });
  });

  test("asks for each hop of a redirect, and shows another origin's reply only if that allows it", async () => {
    const files = {
      '/hop': reply('', 'text/plain', { status: 302, headers: ['Location', `${OTHER}/private`] }),
      [`${OTHER}/private`]: 'secret',
      [`${OTHER}/open`]: reply('open', 'text/plain', { headers: ['Access-Control-Allow-Origin', '*', 'bad name', ''] }),
    };
    const code = `const read = (...args) => fetch(...args).then((r) => r.text(), () => 'hidden');
      (async () => app.append(await read('/hop'), await read('${OTHER}/open', { headers: { 'x-key': '1' } })))()`;
    const { shown, paths } = await render(code, { files });
    expect([shown, paths]).toEqual(['hiddenopen', ['/hop', `${OTHER}/private`, `${OTHER}/open`]]);
  });

  test('refuses a URL that only the browser takes for one, and a request with a huge head', async () => {
    const page = await render(`
      app.innerHTML = '<img src="http://a b.invalid/picture">';
      fetch('http://a b.invalid/data'); fetch('/head', { headers: { a: 'x'.repeat(70_000) } })`);
    expect(page).toMatchObject({ type: 'document', paths: [] });
    expect(page.refusals).toMatchObject({ 'http://a%20b.invalid/data': 'bad-url', '/head': 'too-large' });
  });

  test('caps requests, and stops answering a poll', async () => {
    const many = await render(`for (let n = 0; n < 120; n++) fetch('/item/' + n)`);
    expect([many.paths.length, many.limits.length, many.refusals['/item/119']]).toEqual([100, 1, 'request-limit']);
    const poll = await render(`setInterval(() => fetch('/poll'), 100)`, { files: { '/poll': '1' } });
    expect(poll).toMatchObject({ type: 'document', limits: [], refusals: { '/poll': 'polling' } });
  });

  test("a page sees nothing that an earlier one stored, nor another site's cookies", async () => {
    const code = `app.append(JSON.stringify([localStorage.a, sessionStorage.a, name, document.cookie]));
      localStorage.a = sessionStorage.a = name = 'x'`;
    await render(`${code}; document.cookie = 'a=b'`);
    expect((await render(code)).shown).toMatch(/^\[null,null,"",/);
    const other = await render(`${code}; fetch('${SITE}/data', { credentials: 'include' })`, {
      job: { url: `${OTHER}/` },
    });
    expect(other.shown).toBe('[null,null,"",""]');
    expect(other.requests[0].headers.flat()).not.toContain('a=b');
  });

  test('a page, its frames and its workers reach nothing by themselves', async () => {
    const listener = await startListener();
    const inFrame = `<body><script>${reachOut(listener)} new Worker('/worker.js')</script>`;
    let fetches = 0;
    const files = {
      '/worker.js': reachOut(listener),
      '/frame': reply(inFrame, 'text/html'),
      [`http://${listener.tcp}/fetch`]: () => void fetches++,
      // From the page, two frames and two workers, since a sandboxed frame can start none.
      '/until-all-tried': () => vi.waitUntil(() => fetches === 5, 30_000).then(() => setTimeout(300, '')),
    };
    const code = `${reachOut(listener)} new Worker('/worker.js'); fetch('/until-all-tried');
      app.innerHTML = '<iframe src=/frame></iframe><iframe sandbox=allow-scripts src=/frame></iframe>'`;
    const { type, paths } = await render(code, { files });
    expect([type, fetches, listener.seen]).toEqual(['document', 5, []]);
    expect(paths.filter((path) => !/\/(?:fetch|name|frame|until-all-tried|worker\.js)\b/.test(path))).toEqual([]);
  });

  test('nor does a page that is not intercepted, and has lost none of its features', async () => {
    const listener = await startListener();
    const bare = await launchBrowser(BROWSER);
    onTestFinished(() => bare.close());
    const tab = await bare.newPage();
    await tab.route(`${SITE}/`, (route) => route.fulfill({ contentType: 'text/html', body: '<body>' }));
    await tab.goto(`${SITE}/`);
    await tab.unrouteAll();
    await tab.evaluate(
      `${reachOut(listener)} new Worker(URL.createObjectURL(new Blob([${JSON.stringify(reachOut(listener))}])))`,
    );
    expect(await tab.evaluate('new Promise((resolve) => setTimeout(() => resolve(typeof peer), 1000))')).toBe('object');
    await expect(tab.goto(`http://${listener.tcp}/`)).rejects.toThrow(
      /ERR_PROXY_CONNECTION_FAILED|ERR_NAME_NOT_RESOLVED/,
    );
    expect(listener.seen).toEqual([]);
  });

  test('the time limit leaves out waits for politeness, and then takes the document as it is', async () => {
    let waited = 0;
    let skipped = 0;
    const clock = {
      ...systemClock,
      monotonic: () => performance.now() + skipped,
      after: (ms, callback) => systemClock.after(ms > 50_000 && ms <= 60_000 ? 20 : ms, callback),
    };
    const files = {
      '/polite': async () => {
        skipped = waited = 3_600_000;
        return setTimeout(200, 'waited');
      },
      '/slow': () => new Promise(() => (skipped += 60_000)),
    };
    const code = `fetch('/polite').then(async (r) => { app.append(await r.text()); fetch('/slow') })`;
    const page = await render(code, { files, clock, waitedMs: () => waited });
    expect(page).toMatchObject({ shown: 'waited', limits: ['it was not quiet within --render-timeout 1m'] });
  });

  test('a script that spins, eats memory or makes a huge document costs only its page', async () => {
    const [spins, eats, huge, fine] = await Promise.all([
      render('for (;;);', { timeoutMs: 500 }),
      render('const all = []; for (;;) all.push(new Uint8Array(1e8).fill(1))'),
      render(`app.append('x'.repeat(2 ** 20))`),
      render(`app.append('fine'); onpagehide = () => { for (;;); }`),
    ]);
    expect(spins.detail).toMatch(/still (running|loading) after --render-timeout/);
    expect(eats.detail).toBe('it crashed the browser, or used too much memory');
    expect(huge.detail).toMatch(/larger than --max-size/);
    expect([fine.shown, (await render(`app.append('next')`)).shown]).toEqual(['fine', 'next']);
  });

  test('a page whose browser is killed is rendered again', async () => {
    let tries = 0;
    function data() {
      const main = descendantsOf(process.pid).find(({ args }) => /--remote-debugging-pipe/.test(args));
      if (++tries > 1) return 'second try';
      process.kill(Number(main.id), 'SIGKILL');
    }
    const code = `fetch('/data').then(async (r) => app.append(await r.text()))`;
    expect((await render(code, { files: { '/data': data } })).shown).toBe('second try');
  });

  test('it ends, and leaves no files, when its worker is killed in the middle of a page that spins', async () => {
    const folder = temporaryFolder();
    const program = `
      import { Browser } from './dist/features/render/browser/browser.js';
      const job = ${JSON.stringify(jobOf(`fetch('/started'); setTimeout(() => { for (;;); })`))};
      job.reply.body = Buffer.from(job.reply.body.data);
      const fetch = async () => console.log('started') ?? null;
      await new Browser(${JSON.stringify(BROWSER)}, 1).render(job, { fetch, timeoutMs: 60_000 });`;
    const env = { ...process.env, TMPDIR: folder };
    const worker = spawn(process.execPath, ['--input-type=module', '-e', program], { env });
    onTestFinished(() => void worker.kill('SIGKILL'));
    await once(worker.stdout, 'data');
    const family = descendantsOf(worker.pid);
    const main = family.find(({ args }) => /--remote-debugging-pipe/.test(args));
    expect(main.args.includes('--no-sandbox')).toBe(process.getuid() === 0);
    worker.kill('SIGKILL');
    await vi.waitFor(() => expect([family.filter(isRunning), readdirSync(folder)]).toEqual([[], []]), 20_000);
  });

  test('a program that is no browser is named in the error', async () => {
    const broken = new Browser('/bin/false', 1);
    await expect(broken.render(jobOf(''), { fetch: async () => null, timeoutMs: 1000 })).rejects.toMatchObject({
      code: 'missing-requirement',
      message: expect.stringMatching(/\/bin\/false did not start.*--browser PATH/),
    });
  });
});
