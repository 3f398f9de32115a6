import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { freePort } from '../../../scripts/servers/throwaway.mjs';
import { openContext } from '../../../src/app/open-context.ts';
import { watchMetrics } from '../../../src/features/telemetry/watch.ts';
import { describeOnBothStores, newStore } from '../../support/crawl.ts';
import { until } from '../../support/running.ts';
import { QUICK, shell } from '../../support/shell.ts';
import { page, startSite } from '../../support/site.ts';
import { startCollector } from './otlp.ts';

const PAGES = { '/': page('home', '/a', '/missing'), '/a': page('a') };
const RULES = 'docs/alerts.yml';

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { input, encoding: 'utf8' });
  expect(status, error?.message ?? stdout + stderr).toBe(0);
}

const lacksPromtool = process.env.CI !== 'true' && spawnSync('promtool', ['--version']).status !== 0;
if (lacksPromtool) process.stderr.write('Skipped the checks that need promtool. Install the package prometheus.\n');

const scrape = async (port) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();

afterEach(() => vi.unstubAllEnvs());

describeOnBothStores('/metrics', (newStore) => {
  test("gives a worker's figures and the store's, with no host in a label", async () => {
    const [site, metricsPort] = [await startSite(PAGES, { host: 7 }), await freePort()];
    const crawl = await newStore().crawl(site.url(), { metricsPort, deadline: '1h' });
    const text = await scrape(metricsPort);
    expect(text.split('\n')).toEqual(
      expect.arrayContaining([
        'treadlight_fetches_total{outcome="stored"} 2',
        'treadlight_fetches_total{outcome="failed"} 1',
        'treadlight_requests_total{status="4xx"} 2',
        `treadlight_response_bytes_total ${PAGES['/'].length + PAGES['/a'].length}`,
        'treadlight_request_duration_seconds_count 4',
        'treadlight_leases_lost_total 0',
        'treadlight_urls{outcome="stored"} 2',
        'treadlight_queue_depth 0',
        'treadlight_cycle_deadline_missed 0',
        'treadlight_store_up 1',
      ]),
    );
    expect(text).not.toContain(site.hostname);
    for (const file of [RULES, 'docs/guides/telemetry.md']) {
      for (const [name] of readFileSync(file, 'utf8').matchAll(/treadlight_\w+/g)) expect(text).toContain(name);
    }
    if (!lacksPromtool) promtool(['check', 'metrics'], text);
    await crawl.close();
    await expect(scrape(metricsPort)).rejects.toThrow();
  });

  test('shows a missed deadline and a waiting queue though no worker runs', async () => {
    const store = newStore();
    await (await store.open({ deadline: '1ms' })).seed([(await startSite(PAGES)).url()]);
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    const render = watchMetrics(context);
    await until(async () => expect(await render()).toContain('treadlight_cycle_deadline_missed 1'));
    expect(await render()).toMatch(/queue_depth 1\n[\s\S]*queue_age_seconds (?!0\n)/);
    context.database = () => Promise.reject(new Error('the store is away'));
    expect(await render()).toContain('treadlight_store_up 0');
    await context.close();
  });
});

test('each process of --workers takes a port, and a port in use is refused', async () => {
  const { start, run } = shell();
  const site = await startSite(PAGES);
  await run(['seed', site.url(), ...QUICK]);
  const refused = await run(['work', '--metrics-port', new URL(site.origin).port]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^treadlight: Cannot serve metrics.*\n$/) });

  // Below the range that the system hands out, so the next port is not some other test's.
  const port = 20_000 + (process.pid % 5000) * 2;
  const { child, done } = start(['work', '--workers', '2', '--metrics-port', String(port)]);
  let said = '';
  child.stderr.on('data', (chunk) => {
    said += chunk;
  });
  await until(() => expect(said.match(/Metrics are at/g)).toHaveLength(2));
  for (const each of [port, port + 1]) expect(await scrape(each)).toContain('treadlight_leases_lost_total 0');
  child.kill('SIGTERM');
  await done;
});

describe('OTLP', () => {
  async function crawlWith(variables) {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const [site, store] = [await startSite(PAGES), newStore()];
    await (await store.crawl(site.url())).close();
    expect(site.paths()).toHaveLength(3);
    return { site, notices: store.notices };
  }

  test('a collector gets the metrics, and a trace of each sampled visit', async () => {
    const { origin, received, requests } = await startCollector();
    const { site } = await crawlWith({
      OTEL_EXPORTER_OTLP_ENDPOINT: origin,
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=search',
      OTEL_SERVICE_NAME: 'news-crawl',
      OTEL_TRACES_SAMPLER: 'always_on',
    });
    const { metrics, spans } = received;
    await until(() => expect([spans.length, metrics.treadlight_store_up]).toEqual([9, [{ value: 1 }]]));
    expect(requests[0].headers['x-team']).toBe('search');
    expect(received.resource['service.name']).toBe('news-crawl');
    expect(metrics.treadlight_fetches).toContainEqual({ outcome: 'stored', value: 2 });
    expect(metrics.treadlight_request_duration_seconds).toEqual([{ count: 4 }]);
    const visit = spans.find(({ name, attributes }) => name === 'visit' && attributes['url.full'] === site.url('/a'));
    expect(visit.attributes['treadlight.outcome']).toBe('stored');
    const [request, commit] = spans.filter(({ parent }) => parent === visit.id);
    expect(request).toMatchObject({
      name: 'GET',
      start: visit.start,
      attributes: { 'http.response.status_code': 200 },
    });
    expect(commit.name).toBe('commit');
    expect(visit.end).toBeGreaterThanOrEqual(request.end);
  });

  test.each([
    [{ OTEL_TRACES_SAMPLER_ARG: '0' }, ['/v1/metrics']],
    [{ OTEL_METRICS_EXPORTER: 'none', OTEL_TRACES_SAMPLER_ARG: '1' }, ['/v1/traces']],
    [{ OTEL_SDK_DISABLED: 'true' }, []],
  ])('%j decides what is sent', async (variables, paths) => {
    const collector = await startCollector();
    await crawlWith({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.origin, ...variables });
    await until(() => expect([...new Set(collector.paths())]).toEqual(paths));
  });

  test('a collector that never answers stops neither the crawl nor its closing', async () => {
    const silent = await startSite(() => () => new Promise(() => {}));
    const { notices } = await crawlWith({
      OTEL_EXPORTER_OTLP_ENDPOINT: silent.origin,
      OTEL_EXPORTER_OTLP_TIMEOUT: '600000',
    });
    expect(notices).toContainEqual(expect.objectContaining({ code: 'telemetry-unsent' }));
  });

  test('it is sent as JSON when the protocol says so', async () => {
    const bodies = {};
    const { origin } = await startSite((path) => async (request) => {
      bodies[path] = await json(request);
      return 200;
    });
    await crawlWith({
      OTEL_EXPORTER_OTLP_ENDPOINT: origin,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_TRACES_SAMPLER_ARG: '1',
    });
    await until(() =>
      expect(Object.values(bodies).flatMap(Object.keys).sort()).toEqual(['resourceMetrics', 'resourceSpans']),
    );
  });

  test('a protocol that is not supported gets a warning', async () => {
    const { origin } = await startCollector();
    const { notices } = await crawlWith({ OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
    expect(notices).toContainEqual(expect.objectContaining({ code: 'telemetry-unsent' }));
  });
});

test.skipIf(lacksPromtool)('promtool accepts the alert rules, and they fire when they should', () => {
  promtool(['check', 'rules', RULES]);
  promtool(['test', 'rules', 'test/features/telemetry/alerts-test.yml']);
});
