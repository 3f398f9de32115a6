import sharp from 'sharp';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { describeOnBothStores } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';
import { expectProblem, PATIENTLY, serve, startWorker, TOKEN } from './served.ts';

// These tests take their routes from /openapi.json, so a new route fails them until it has an example here.

const OPEN = ['GET /healthz', 'GET /readyz'];

/** A valid query or body for each route, in an order in which all of them succeed. */
const examples = ({ url, host, hash }) => ({
  'GET /healthz': {},
  'GET /readyz': {},
  'GET /metrics': {},
  'GET /v1/status': {},
  'GET /v1/activity': {},
  'GET /v1/workers': {},
  'GET /v1/cycles': {},
  'GET /v1/hosts': { sort: 'next' },
  'GET /v1/pages': { all: 'true' },
  'GET /v1/pages/latest': {},
  'GET /v1/page': { url },
  'GET /v1/why': { url },
  'GET /v1/search': { q: 'home' },
  'GET /v1/versions': { url },
  'GET /v1/diff': { url },
  'GET /v1/content': { url, version: 1 },
  'GET /v1/feed': { with: 'text' },
  'GET /v1/export/formats': {},
  'GET /v1/export': { format: 'csv' },
  'GET /v1/media': {},
  'GET /v1/media/item': { url: `${url}a.png` },
  'GET /v1/media/file': { hash },
  'GET /v1/dead-letters': {},
  'GET /v1/broken-links': {},
  'GET /v1/hosts/delay': { host },
  'GET /v1/audit': { host },
  'POST /v1/check': { urls: [url] },
  'POST /v1/filter': { urls: [url] },
  'POST /v1/parse': { url, html: page('posted', '/next') },
  'POST /v1/frontier': { urls: [url] },
  'POST /v1/seeds': { text: url },
  'POST /v1/fetch': { url },
  'POST /v1/dead-letters/retry': { host },
  'POST /v1/hosts/delay': { host, delay: '1ms' },
  'POST /v1/blocks': { pattern: 'blocked.invalid', reason: 'a test' },
  'GET /v1/blocks': {},
  'DELETE /v1/blocks': { pattern: 'blocked.invalid' },
  'POST /v1/pause': {},
  'POST /v1/resume': {},
});

async function routesOf(api, subjects = { url: 'http://site.invalid/', host: 'site.invalid', hash: 'a'.repeat(64) }) {
  const { paths, components } = (await api.get('/openapi.json')).body;
  const described = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(Object.keys(examples(subjects)).sort()).toEqual(described.sort());
  return Object.entries(examples(subjects)).map(([name, example]) => {
    const [method, path] = name.split(' ');
    const { parameters = [], requestBody, responses, security } = paths[path][method.toLowerCase()];
    const fields = requestBody
      ? Object.keys(requestBody.content['application/json'].schema.properties ?? {})
      : parameters.map((parameter) => parameter.name);
    const schema = responses[200].content['application/json']?.schema;
    const answer = schema && { ...schema, $defs: components.schemas };
    const call = (input, options = {}) =>
      api.call(method, path, { [requestBody ? 'json' : 'query']: input, ...options });
    return { name, path, example, fields, answer, call, hasBody: Boolean(requestBody), isOpen: security?.length === 0 };
  });
}

/** The schema as it is published, except that a field which it does not name is an error. */
function strictly(schema) {
  const text = JSON.stringify(schema).replaceAll('#/components/schemas/', '#/$defs/');
  const closed = (_, value) =>
    value?.type === 'object' && value.properties ? { ...value, additionalProperties: false } : value;
  return z.fromJSONSchema(JSON.parse(text, closed));
}

describeOnBothStores('every route', (newStore) => {
  async function emptyApi() {
    const crawl = await newStore().open();
    await crawl.seed([]);
    return { crawl, api: await serve(crawl) };
  }

  test('answers as /openapi.json says', async () => {
    const image = await sharp({ create: { width: 300, height: 200, channels: 3, background: 'teal' } })
      .png()
      .toBuffer();
    const pages = {
      '/': `${page('home', '/broken')}<img src="/a.png" alt="teal">`,
      '/broken': 500,
      '/a.png': { headers: { 'content-type': 'image/png' }, body: image },
    };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url(), { media: 'images', retries: 0 });
    const api = await serve(crawl);
    await startWorker(crawl);
    const hash = (await crawl.page(site.url('/a.png'))).contentHash;
    await expect.poll(async () => (await api.get('/v1/activity')).body.items, PATIENTLY).not.toEqual([]);
    for (const { name, example, answer, call } of await routesOf(api, { url: site.url(), host: site.hostname, hash })) {
      const { status, body } = await call(example);
      expect(status, `${name}: ${body.detail}`).toBe(200);
      if (answer) expect(strictly(answer).safeParse(body).error?.issues, name).toBeUndefined();
      if (body.items) expect(body.items, name).not.toHaveLength(0);
    }
  });

  test('is refused without the token, with a wrong one, and from another site', async () => {
    const { crawl, api } = await emptyApi();
    const routes = await routesOf(api);
    expect(routes.filter(({ isOpen }) => isOpen).map(({ name }) => name)).toEqual(OPEN);
    for (const { name, example, call, isOpen } of routes) {
      for (const authorization of [null, 'Bearer wrong', `Bearer ${TOKEN}x`, TOKEN]) {
        const answer = await call(example, { headers: { authorization } });
        if (isOpen) expect(answer.status).toBe(200);
        else expectProblem(answer, 401, name);
      }
      expectProblem(await call(example, { headers: { origin: 'http://other.invalid' } }), 403, name);
      expectProblem(await call(example, { headers: { host: 'other.invalid' } }), 403, name);
    }
    expect(await crawl.status()).toMatchObject({ known: 0, paused: false });
    expect(await crawl.blocks()).toEqual([]);
  });

  test('refuses bad input, and changes nothing', async () => {
    const { crawl, api } = await emptyApi();
    for (const { name, path, example, fields, call, hasBody } of await routesOf(api)) {
      for (const setting of [{ allowNet: 'loopback' }, { hooks: 'hooks.mjs' }, { files: 'seeds.txt' }]) {
        expectProblem(await call({ ...example, ...setting }), 400, name);
      }
      for (const field of fields) {
        const wrong = hasBody ? [{}, [7], ...(field === 'html' ? [] : ['', '\0'])] : ['', '\0', 'x'.repeat(20_000)];
        for (const value of wrong) expectProblem(await call({ ...example, [field]: value }), 400, `${name} ${field}`);
      }
      expectProblem(await api.call('PATCH', path), 405, name);
      if (!hasBody) continue;
      for (const body of ['{', '[]', 'null']) expectProblem(await call(example, { body }), 400, `${name} ${body}`);
      expectProblem(await call(example, { headers: { 'content-type': 'text/plain' } }), 415, name);
    }
    expect(await crawl.status()).toMatchObject({ known: 0, paused: false });
    expect(await crawl.blocks()).toEqual([]);
  });

  test('takes odd text for text', async () => {
    const { api } = await emptyApi();
    for (const { name, example, fields, call } of await routesOf(api)) {
      for (const field of fields) {
        for (const value of [`'"; -- ?%\\`, '-1', '1e30', '../../x', '\ud83d 日本']) {
          const { status, body } = await call({ ...example, [field]: value });
          expect(status < 500 || body.code === 'no-worker', `${name} ${field}=${value}: ${body.detail}`).toBe(true);
        }
      }
    }
  });
});
