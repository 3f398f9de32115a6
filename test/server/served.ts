import { once } from 'node:events';
import { request } from 'node:http';
import { expect } from 'vitest';
import { startServer } from '../../src/server/server.ts';
import { onFinished } from '../support/lifetime.ts';

export const TOKEN = 'a-token-for-tests';
export const PATIENTLY = { timeout: 40_000, interval: 100 };

/** One request, with exactly these headers. `fetch` would not let a test set Host. */
export async function send(url, { method = 'GET', headers = {}, body = undefined } = {}) {
  const outgoing = request(url, { method, headers, agent: false }).on('error', () => {});
  const [response] = await once(outgoing.end(body), 'response');
  const bytes = Buffer.concat(await response.toArray());
  const isJson = /json/.test(response.headers['content-type']) && bytes.length > 0;
  return {
    status: response.statusCode,
    headers: response.headers,
    bytes,
    body: isJson ? JSON.parse(bytes) : `${bytes}`,
  };
}

/** Serves a crawl for one test, with a token unless `options` say otherwise. */
export async function serve(crawl, options = {}) {
  const notices = [];
  const notify = (notice) => notices.push(notice);
  const server = await startServer(crawl, { bind: '127.0.0.1', port: 0, token: TOKEN, notify, ...options });
  onFinished(async () => {
    await server.close();
    expect(notices).toEqual([]);
  });
  function call(method, path, { query = {}, json = undefined, headers = {}, body = JSON.stringify(json) } = {}) {
    const usual = { authorization: `Bearer ${TOKEN}`, ...(body && { 'content-type': 'application/json' }) };
    const url = new URL(`${path}?${new URLSearchParams(query)}`, server.url);
    const given = Object.entries({ ...usual, ...headers }).filter(([, value]) => value !== null);
    return send(url, { method, headers: Object.fromEntries(given), body });
  }
  return {
    url: server.url,
    call,
    get: (path, query = {}) => call('GET', path, { query }),
    post: (path, json) => call('POST', path, { json }),
  };
}

/** Runs a worker that waits for work until the test ends. Resolves once it has joined. */
export async function startWorker(crawl) {
  const stop = new AbortController();
  await crawl.seed([]);
  const working = crawl.work({ untilDone: false, signal: stop.signal });
  onFinished(async () => {
    stop.abort();
    await working;
  });
  await expect.poll(async () => (await crawl.status()).workers, PATIENTLY).toHaveLength(1);
}

/** Every item of a list, by following its cursors. */
export async function allPages(api, path, query) {
  const items = [];
  for (let cursor = {}; cursor; ) {
    const { status, body } = await api.get(path, { ...query, ...cursor });
    expect(status, body.detail).toBe(200);
    items.push(...body.items);
    cursor = body.next && { cursor: body.next };
  }
  return items;
}

export function expectProblem({ status, headers, body }, wanted, label = undefined) {
  expect({ status, type: headers['content-type'] }, label).toEqual({
    status: wanted,
    type: 'application/problem+json',
  });
  expect(body, label).toMatchObject({
    status: wanted,
    code: expect.any(String),
    detail: expect.stringMatching(/^.+$/),
  });
}
