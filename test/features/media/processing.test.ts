import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import sharp from 'sharp';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startRelay } from '../../cluster/relay.ts';
import { collect, describeOnBothStores, newStore, temporaryFolder } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { shell } from '../../support/shell.ts';
import { startSite } from '../../support/site.ts';
import { file, mediaOf, pageWith, picture, png, sha256 } from './fixtures.ts';

const hasFfmpeg = process.env.CI === 'true' || spawnSync('ffmpeg', ['-version']).status === 0;
const ALL = { media: 'images,video,audio' };
const PATIENTLY = { timeout: 40_000, interval: 20 };

function made(source, name) {
  const path = join(temporaryFolder(), name);
  execFileSync('ffmpeg', ['-v', 'error', '-f', 'lavfi', '-i', source, '-preset', 'ultrafast', path]);
  return readFileSync(path);
}

const shortFilm = () => made('testsrc=size=854x480:rate=30:duration=1', 'film.mp4');
const photo = await picture(1600, 1200).jpeg().withMetadata({ orientation: 6 }).toBuffer();

function probed(path) {
  const entries = ['-show_entries', 'stream=width,height,avg_frame_rate', '-of', 'csv=p=0'];
  return String(execFileSync('ffprobe', ['-v', 'error', '-select_streams', 'v', ...entries, path])).trim();
}

const gallery = (film) =>
  startSite({
    '/': pageWith('home', '<img src=/photo alt=Photo><video src=/film></video>'),
    '/photo': file(photo),
    '/film': file(film),
  });

const someSquares = () => Promise.all(Array.from({ length: 12 }, (_, i) => png(`rgb(${i * 20},0,0)`)));

const squares = (images) =>
  startSite({
    '/': pageWith('home', images.map((_, i) => `<img src=/${i}>`).join('')),
    ...Object.fromEntries(images.map((image, i) => [`/${i}`, file(image)])),
  });

/** An ffprobe that says when it has started, and ends only with its worker. */
function stallingTools(folder) {
  const tools = join(folder, 'tools');
  mkdirSync(tools);
  const script = `#!/bin/sh\necho >> "${tools}/started"\nwhile echo; do sleep 0.1; done\n`;
  writeFileSync(join(tools, 'ffprobe'), script, { mode: 0o755 });
  const starts = () => (existsSync(join(tools, 'started')) ? readFileSync(join(tools, 'started')).length : 0);
  return { env: { PATH: `${tools}:${process.env.PATH}` }, starts };
}

async function killWhileProcessing(terminal, store, tools) {
  const before = tools.starts();
  const { child, done } = terminal.start(['work', '--role', 'media', '--until-done', ...store.flags], tools);
  await vi.waitFor(() => expect(tools.starts()).toBeGreaterThan(before), PATIENTLY);
  child.kill('SIGKILL');
  await done;
}

afterEach(() => vi.unstubAllEnvs());

describeOnBothStores('processing', (newStore) => {
  test.runIf(hasFfmpeg)('loses nothing to a kill, and makes renditions of the right sizes and rates', async () => {
    const film = shortFilm();
    const site = await gallery(film);
    const store = newStore();
    const crawl = await store.crawl(site.url(), { ...ALL, role: 'crawl' });
    const terminal = shell();
    const scratch = () => readdirSync(terminal.cwd).filter((name) => name.startsWith('treadlight-media-'));
    await killWhileProcessing(terminal, store, stallingTools(store.folder));
    expect([(await crawl.mediaQueue()).processing, scratch().length]).toEqual([1, 1]);
    // Release 0.1 ended the name with six random characters.
    mkdirSync(join(terminal.cwd, scratch()[0].replace(/[^-]+$/, 'aB3xYz')));

    expect((await terminal.run(['work', '--role', 'media', '--until-done', ...store.flags])).code).toBe(0);
    expect(scratch()).toEqual([]);
    expect(site.paths().sort()).toEqual(['/', '/film', '/photo']);
    expect(await crawl.verify()).toMatchObject({ ok: true });

    const out = join(store.folder, 'out');
    await crawl.export({ format: 'media', out });
    const manifest = String(readFileSync(join(out, 'manifest.jsonl')))
      .trim()
      .split('\n')
      .map(JSON.parse);
    const [image, video] = manifest.sort((a, b) => a.kind.localeCompare(b.kind));
    expect(image).toMatchObject({ state: 'done', type: 'image/jpeg', width: 1200, height: 1600, alt: 'Photo' });
    expect(video).toMatchObject({ state: 'done', width: 854, height: 480, frameRate: 30, duration: 1 });
    expect(sha256(readFileSync(join(out, video.file)))).toBe(sha256(film));
    const thumbnails = await Promise.all(image.renditions.map((each) => sharp(join(out, each.file)).metadata()));
    expect(thumbnails.map(({ width, height }) => `${width}x${height}`)).toEqual(['120x160', '360x480', '768x1024']);
    expect(video.renditions.map((each) => probed(join(out, each.file)))).toEqual([
      '320,180,10/1',
      '640,360,15/1',
      expect.stringMatching(/^854,480,/),
    ]);
  });

  test('ends a corrupt file as a dead letter, which can be retried', async () => {
    const site = await startSite({
      '/': pageWith('home', '<img src=/cut><img src=/noise><img src=/good>'),
      '/cut': file(photo.subarray(0, 2000)),
      '/noise': file(Buffer.concat([(await png()).subarray(0, 8), Buffer.from('no picture'.repeat(50))])),
      '/good': file(await png()),
    });
    const crawl = await newStore().crawl(site.url(), ALL);
    const letter = { outcome: 'dead', reason: 'corrupt', attempts: 1, detail: expect.any(String) };
    expect(await collect(crawl.deadLetters())).toMatchObject([letter, letter]);
    expect(await collect(crawl.deadLetters({ host: 'example.com' }))).toEqual([]);
    const { contentHash, renditions } = (await mediaOf(crawl))['/good'];
    const thumbnail = await crawl.openMedia(contentHash, renditions[0].name);
    expect(await sharp(await buffer(thumbnail.body)).metadata()).toMatchObject({ format: 'webp', width: 40 });

    expect(await crawl.retryDead({ url: site.url('/cut') })).toBe(1);
    expect(await crawl.mediaQueue()).toMatchObject({ queued: 1, dead: 1 });
    await crawl.work();
    expect(await crawl.retryDead()).toBe(2);
    expect(site.paths()).toHaveLength(4);
  });

  test('is shared by workers, each file once', async () => {
    const images = await someSquares();
    const site = await squares(images);
    const store = newStore();
    const crawl = await store.crawl(site.url(), { ...ALL, role: 'crawl' });
    await Promise.all([1, 2, 3].map(async () => (await store.open({ role: 'media' })).work()));
    const items = await collect(crawl.media({ state: 'done' }));
    expect(items.map(({ contentHash }) => contentHash).sort()).toEqual(images.map(sha256).sort());
    expect(items.every(({ renditions }) => renditions.length === 1)).toBe(true);
  });
});

describeWith(['postgres'], 'processing', (servers) => {
  test('outlives the loss of its connections', async () => {
    const store = newStore(servers.postgres.url);
    const crawl = await store.crawl((await squares(await someSquares())).url(), { ...ALL, role: 'crawl' });
    const working = (await store.open({ role: 'media' })).work();
    await vi.waitUntil(async () => (await crawl.mediaQueue()).queued < 12, PATIENTLY);
    await servers.postgres.sql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
    );
    await working;
    expect(await collect((await store.open()).media({ state: 'done' }))).toHaveLength(12);
  });
});

describeOnCitus('processing on Citus', (cluster) => {
  test('outlives the loss of the answer to a claim, and to a result', async () => {
    const url = new URL(cluster.url);
    const relay = await startRelay(Number(url.port));
    onTestFinished(() => relay.stop());
    url.port = String(relay.port);
    const store = newStore(cluster.url);
    const crawl = await store.crawl((await squares([await png('red'), await png('blue')])).url(), {
      ...ALL,
      role: 'crawl',
    });
    const cuts = relay.cutCommit('SKIP LOCKED', true).then(() => relay.cutCommit('INTO renditions', true));
    await Promise.all([cuts, (await store.open({ store: url.href, role: 'media' })).work()]);
    expect(await collect(crawl.media())).toMatchObject(Array(2).fill({ state: 'done', renditions: [{ width: 40 }] }));
  });
});

describe.runIf(hasFfmpeg)('processing', () => {
  test('waits for a missing ffmpeg, and says so', async () => {
    const site = await startSite({
      '/': pageWith('home', '<audio src=/sound></audio><img src=/a>'),
      '/sound': file(made('sine=duration=2', 'sound.flac')),
      '/a': file(await png()),
    });
    const store = newStore();
    vi.stubEnv('PATH', temporaryFolder());
    const crawl = await store.crawl(site.url(), ALL);
    expect(await mediaOf(crawl)).toMatchObject({ '/sound': { state: 'waiting' }, '/a': { state: 'done' } });
    expect(store.notices).toMatchObject([{ code: 'media-waits', message: expect.stringMatching(/install FFmpeg/) }]);

    vi.unstubAllEnvs();
    await crawl.work();
    expect((await mediaOf(crawl))['/sound']).toMatchObject({ state: 'done', kind: 'audio', reason: null });
  });

  test('gives up a file that keeps killing its worker', async () => {
    const store = newStore();
    const crawl = await store.crawl((await gallery(shortFilm())).url(), { media: 'video', role: 'crawl' });
    const [terminal, tools] = [shell(), stallingTools(store.folder)];
    for (let kills = 0; kills < 3; kills++) await killWhileProcessing(terminal, store, tools);
    await (await store.open()).work();
    expect(await collect(crawl.deadLetters())).toMatchObject([{ reason: 'poison', attempts: 3 }]);
  });
});
