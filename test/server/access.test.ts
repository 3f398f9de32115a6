import { Hono } from 'hono';
import { expect, test } from 'vitest';
import { checkAccess, refuseOtherSites } from '../../src/server/access.ts';
import { newStore } from '../support/crawl.ts';
import { startSite } from '../support/site.ts';
import { expectProblem, serve } from './served.ts';

async function emptyApi(options) {
  const crawl = await newStore().open();
  await crawl.seed([]);
  return { crawl, api: await serve(crawl, options) };
}

test('only loopback may be served without a token', () => {
  for (const bind of ['127.0.0.1', '127.0.0.9', '::1', 'localhost']) checkAccess({ bind });
  for (const bind of ['0.0.0.0', '::', '192.0.2.1']) {
    expect(() => checkAccess({ bind })).toThrow(/needs a token/);
    checkAccess({ bind, token: 'secret' });
  }
  expect(() => checkAccess({ bind: '127.example.com' })).toThrow(/takes an IP address/);
  expect(() => checkAccess({ bind: '0.0.0.0', token: '' })).toThrow(/printable/);
});

test('without a token, Host and Origin keep other pages out', async () => {
  const { api } = await emptyApi({ token: undefined, allowHost: ['crawl.example.com'] });
  const { host } = new URL(api.url);
  const statusWith = async (headers, path = '/v1/status') => (await api.call('GET', path, { headers })).status;
  for (const headers of [
    { authorization: null },
    { origin: `http://${host}`, 'sec-fetch-site': 'same-origin' },
    { host: 'localhost:9000', origin: 'http://localhost:9000' },
    { host: 'crawl.example.com', origin: 'https://crawl.example.com' },
    { origin: 'https://crawl.example.com' },
  ]) {
    expect(await statusWith(headers), JSON.stringify(headers)).toBe(200);
  }
  for (const headers of [
    { host: 'other.invalid', origin: 'http://other.invalid' },
    { host: '127.0.0.1.other.invalid' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': 'cross-site' },
  ]) {
    expect(await statusWith(headers), JSON.stringify(headers)).toBe(403);
  }
  expect(await statusWith({ 'sec-fetch-site': 'cross-site' }, '/')).toBe(200);
});

test('a server that others can reach takes any name, until it is told its own', async () => {
  const statusFor = async (host, allowHost) => {
    const app = new Hono().use(refuseOtherSites({ bind: '0.0.0.0', allowHost })).onError((error) => error.toResponse());
    return (await app.get('/', (c) => c.text('')).request('/', { headers: { host } })).status;
  };
  expect(await statusFor('any.invalid')).toBe(200);
  expect(await statusFor('any.invalid', ['ours.invalid'])).toBe(403);
  expect(await statusFor('ours.invalid:8080', ['ours.invalid'])).toBe(200);
  expect(await statusFor('192.0.2.1:8080', ['ours.invalid'])).toBe(200);
});

test('bodies and batches have limits, and every error is a problem document', async () => {
  const { api, crawl } = await emptyApi();
  const json = { url: 'http://site.invalid/', html: 'x'.repeat(5 * 2 ** 20) };
  const chunked = { 'transfer-encoding': 'chunked', connection: 'keep-alive' };
  expectProblem(await api.call('POST', '/v1/parse', { json, headers: { connection: 'keep-alive' } }), 413);
  expectProblem(await api.call('POST', '/v1/parse', { json, headers: chunked }), 413);
  expect((await api.call('POST', '/v1/parse', { json: { ...json, html: 'x' }, headers: chunked })).status).toBe(200);
  expect((await api.post('/v1/check', { urls: Array(1000).fill(json.url) })).status).toBe(200);
  expectProblem(await api.post('/v1/check', { urls: Array(1001).fill(json.url) }), 400);
  for (const path of ['/v1/nothing', '/dashboard/..%2fapp.ts', '/dashboard/']) expectProblem(await api.get(path), 404);
  expectProblem(await api.get('/v1/page', { url: json.url }), 404);
  expect((await api.call('PUT', '/v1/blocks')).headers.allow).toBe('GET, POST, DELETE');
  await crawl.close();
  expectProblem(await api.get('/readyz'), 503);
  expect((await api.get('/healthz')).status).toBe(200);
});

test('parses posted HTML', async () => {
  const { api } = await emptyApi();
  const html = `<html lang="fr"><meta charset="latin1"><title>Café</title><link rel="canonical" href="/c">
    <meta name="robots" content="noindex"><h1>Menu</h1><a href="thé">Tea</a><script>hidden()</script>`;
  expect((await api.post('/v1/parse', { html, url: 'https://site.invalid/a/' })).body).toMatchObject({
    title: 'Café',
    language: 'fr',
    canonical: 'https://site.invalid/c',
    noindex: true,
    links: [{ url: 'https://site.invalid/a/th%C3%A9', text: 'Tea' }],
    text: expect.not.stringContaining('hidden'),
    markdown: expect.stringContaining('# Menu'),
  });
});

test('what a site sent is never served as something that a browser runs', async () => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="300"><script>window.ran = 1</script></svg>';
  const html = '<script>window.ran = 1</script><img src="/a.svg">';
  const site = await startSite({ '/': html, '/a.svg': { headers: { 'content-type': 'image/svg+xml' }, body: svg } });
  const crawl = await newStore().crawl(site.url(), { media: 'images' });
  const api = await serve(crawl);
  const inert = { 'x-content-type-options': 'nosniff', 'content-security-policy': expect.stringMatching(/^sandbox;/) };
  expect(await api.get('/v1/content', { url: site.url() })).toMatchObject({
    body: html,
    headers: { ...inert, 'content-type': expect.stringMatching(/^text\/plain/) },
  });
  expect(await api.get('/v1/media/file', { hash: (await crawl.page(site.url('/a.svg'))).contentHash })).toMatchObject({
    body: svg,
    headers: { ...inert, 'content-type': 'application/octet-stream', 'content-disposition': 'attachment' },
  });
});
