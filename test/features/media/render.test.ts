import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sharp from 'sharp';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/core/clock.ts';
import { run } from '../../../src/features/media/process/ffmpeg.ts';
import { renderAudio, renderVideo } from '../../../src/features/media/process/render-audio-video.ts';
import { renderImage } from '../../../src/features/media/process/render-image.ts';
import { Renderer } from '../../../src/features/media/process/renderer.ts';

const folder = mkdtempSync(join(tmpdir(), 'treadlight-media-'));
const out = join(folder, 'out %d');
const file = (name, bytes) => {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
};
const bad = (reason) => ({ name: 'BadMediaError', reason });
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

describe('images', () => {
  const red = (width, height) => sharp({ create: { width, height, channels: 3, background: 'red' } });
  const sizes = (thumbnails) =>
    Promise.all(
      thumbnails.map(({ path }) =>
        sharp(path)
          .metadata()
          .then(({ width, height }) => `${width}x${height}`),
      ),
    );

  test('thumbnails are upright', async () => {
    const image = await renderImage(
      file('turned', await red(1200, 600).withMetadata({ orientation: 6 }).jpeg().toBuffer()),
      out,
    );
    expect(image.measures).toMatchObject({ width: 600, height: 1200 });
    expect(await sizes(image.renditions)).toEqual(['80x160', '240x480', '512x1024']);
  });

  test('a small image is not enlarged', async () => {
    const image = await renderImage(file('small', await red(200, 100).png().toBuffer()), out);
    expect(await sizes(image.renditions)).toEqual(['160x80', '200x100']);
  });

  test('a sliver keeps a pixel', async () => {
    const image = await renderImage(file('sliver', await red(4000, 1).png().toBuffer()), out);
    expect(await sizes(image.renditions)).toEqual(['160x1', '480x1', '1024x1']);
  });

  test('an SVG cannot include the file beside it', async () => {
    file('beside.png', await red(10, 10).png().toBuffer());
    const svg =
      '<svg xmlns="http://www.w3.org/2000/svg" width="10" height="10"><rect width="10" height="10" fill="blue"/><image href="beside.png" width="10" height="10"/></svg>';
    const { renditions } = await renderImage(file('drawing.svg', svg), out);
    expect((await sharp(renditions[0].path).stats()).channels[0].max).toBeLessThan(20);
  });

  test.each([
    ['jpeg', {}, 2],
    ['jpeg', {}, 1],
    ['jpeg', { progressive: true }, 2],
    ['png', {}, 12],
    ['gif', {}, 1],
  ])('a %s %j without its last %i bytes is whole, and half of it is not', async (format, options, marker) => {
    const pixels = Buffer.from(Array.from({ length: 180_000 }, (_, i) => (i * i) % 251));
    const raw = { width: 300, height: 200, channels: 3 };
    const bytes = await sharp(pixels, { raw }).toFormat(format, options).toBuffer();
    expect(await renderImage(file('unended', bytes.subarray(0, -marker)), out)).toMatchObject({
      measures: { width: 300 },
    });
    const half = file('half', bytes.subarray(0, bytes.length / 2));
    await expect(renderImage(half, out)).rejects.toMatchObject(bad('corrupt'));
  });

  test('bad files say why', async () => {
    const png = await red(300, 300).png().toBuffer();
    await expect(renderImage(file('big', png), out, 1000)).rejects.toMatchObject(bad('too-large'));
    await expect(renderImage(file('cut', png.subarray(0, png.length / 2)), out)).rejects.toMatchObject(bad('corrupt'));
    await expect(renderImage(file('text.png', 'hello'), out)).rejects.toMatchObject(bad('corrupt'));
    await expect(renderImage(join(folder, 'absent'), out)).rejects.toMatchObject({ code: 'ENOENT' });
  });
});

test('a missing ffmpeg is a missing requirement', async () => {
  vi.stubEnv('PATH', folder);
  await expect(renderVideo(file('any', 'x'), out)).rejects.toMatchObject({ code: 'missing-requirement' });
});

const hasFfmpeg = process.env.CI === 'true' || spawnSync('ffmpeg', ['-version']).status === 0;

describe.skipIf(!hasFfmpeg)('video and audio', { timeout: 60_000 }, () => {
  const make = (name, args) => {
    execFileSync('ffmpeg', ['-v', 'error', ...args.split(' '), name], { cwd: folder });
    return join(folder, name);
  };
  const measured = ({ path }) =>
    execFileSync(
      'ffprobe',
      [...'-v error -select_streams v -of csv=p=0 -show_entries stream=width,height,avg_frame_rate'.split(' '), path],
      { encoding: 'utf8' },
    ).trim();
  const film = join(folder, 'film.mp4');
  beforeAll(() => {
    make(
      'film.mp4',
      '-f lavfi -i testsrc=s=854x480:r=30:d=1 -f lavfi -i sine=d=1 -preset ultrafast -movflags +faststart',
    );
  }, 60_000);

  test('previews are smaller and slower', async () => {
    const { measures, renditions } = await renderVideo(film, out);
    const [poster, ...previews] = renditions;
    expect(measures).toMatchObject({ width: 854, height: 480, frameRate: 30, duration: expect.closeTo(1, 1) });
    expect(previews.map(measured)).toEqual(['320,180,10/1', '640,360,15/1']);
    expect(await sharp(readFileSync(poster.path)).metadata()).toMatchObject({
      format: 'jpeg',
      width: 854,
      height: 480,
    });
  });

  test('one small odd frame is neither enlarged nor sped up', async () => {
    const video = await renderVideo(make('tiny.webm', '-f lavfi -i testsrc=s=65x49:r=2:d=0.5 -c:v libvpx'), out);
    expect(video.renditions.slice(1).map(measured)).toEqual(['64,48,2/1']);
  });

  test('sound is probed, also in a video container', async () => {
    const sound = make('sound.mp4', '-f lavfi -i sine=d=2:r=8000');
    const measures = { kind: 'audio', width: null, height: null, duration: expect.closeTo(2, 0), frameRate: null };
    expect(await renderAudio(sound)).toEqual({ measures, renditions: [] });
    expect(await renderVideo(sound, out)).toEqual({ measures, renditions: [] });
  });

  test.each([
    ['list.m3u8', '#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfilm.mp4\n#EXT-X-ENDLIST\n'],
    ['concat.mp4', 'ffconcat version 1.0\nfile film.mp4\n'],
  ])('%s, which names another file, is refused', async (name, text) => {
    await expect(renderVideo(file(name, text), out)).rejects.toMatchObject(bad('unsupported'));
  });

  test('bad files say why', async () => {
    const bytes = readFileSync(film);
    await expect(renderVideo(file('head', bytes.subarray(0, 200)), out)).rejects.toMatchObject(bad('corrupt'));
    await expect(renderVideo(file('half', bytes.subarray(0, bytes.length * 0.7)), out)).rejects.toMatchObject(
      bad('corrupt'),
    );
    await expect(renderAudio(file('noise.mp3', 'no sound here'))).rejects.toMatchObject(bad('corrupt'));
    await expect(renderVideo(film, out, 1000)).rejects.toMatchObject(bad('too-large'));
  });

  test('ffmpeg is stopped when it passes its memory limit', async () => {
    const endless = '-f lavfi -i testsrc=s=1920x1080 -t 20 -f null -'.split(' ');
    await expect(run('ffmpeg', endless, 5)).rejects.toMatchObject({
      ...bad('too-large'),
      message: 'ffmpeg needed more than 5 MB of memory.',
    });
  });

  test.each(['bmp', 'ico'])('a whole %s file gets thumbnails, and one that is cut off does not', async (extension) => {
    const path = make(`picture.${extension}`, '-f lavfi -i testsrc=s=200x100 -frames:v 1 -c:v bmp -pix_fmt bgr24');
    expect(await renderImage(path, out)).toMatchObject({ measures: { width: 200, height: 100 }, renditions: [{}, {}] });
    const cut = file('cut', readFileSync(path).subarray(0, 20_000));
    await expect(renderImage(cut, out)).rejects.toMatchObject(bad('corrupt'));
    vi.stubEnv('PATH', folder);
    await expect(renderImage(path, out)).rejects.toMatchObject(bad('unsupported'));
  });
});

describe('in the child process', () => {
  const renderer = new Renderer();
  afterAll(() => renderer.close());
  const render = (svg, clock = systemClock) => {
    const path = file('drawing', `<svg xmlns="http://www.w3.org/2000/svg" width="1024" height="1024">${svg}</svg>`);
    return renderer.render({ kind: 'images', path, folder: out }, { clock });
  };
  const filtered = (filter) => `<filter id="f">${filter}</filter><rect width="1024" height="1024" filter="url(#f)"/>`;

  test('a file that passes a limit says which, and the next is processed', async () => {
    const floods = Array.from({ length: 400 }, (_, i) => `<feFlood result="r${i}"/>`).join('');
    await expect(render(filtered(floods))).rejects.toMatchObject({
      ...bad('too-large'),
      message: 'Decoding the file needed more than 600 MB of memory.',
    });
    const hurried = { ...systemClock, after: (_, expire) => systemClock.after(0, expire) };
    await expect(render(filtered('<feMorphology radius="500"/>'), hurried)).rejects.toMatchObject({
      ...bad('timeout'),
      message: 'Decoding the file took more than 60 s.',
    });
    await expect(render('<unclosed>')).rejects.toMatchObject(bad('corrupt'));
    expect((await render('<rect width="9" height="9"/>')).measures).toMatchObject({ width: 1024, height: 1024 });
  });
});
