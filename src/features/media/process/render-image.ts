import { createReadStream } from 'node:fs';
import { appendFile, copyFile, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import sharp from 'sharp';
import { codeOf, messageOf } from '../../../core/errors.ts';
import { MEDIA_HEAD_BYTES, mediaTypeOf } from '../media-type.ts';
import { fileArgument, run } from './ffmpeg.ts';
import { BadMediaError, MAX_PIXELS, type Rendered, type Rendition } from './rendition.ts';

/** The longer side of each thumbnail. */
const THUMBNAIL_SIZES = [160, 480, 1024];
const MAX_SVG_BYTES = 10 * 1024 * 1024;
const JPEG_END = Buffer.from([0xff, 0xd9]);
/** What browsers show and sharp does not read, with ffmpeg's name for each. */
const FFMPEG_FORMATS: Record<string, string> = { bmp: 'bmp_pipe', ico: 'ico' };

// The cache goes by file name, holds files open, and never pays when each file is seen once.
sharp.cache(false);

async function convertToPng(path: string, format: string, outDir: string, maxPixels: number): Promise<string> {
  const png = resolve(outDir, 'converted.png');
  const input = ['-max_pixels', `${maxPixels}`, '-protocol_whitelist', 'file', '-f', format, '-i', fileArgument(path)];
  const output = ['-frames:v', '1', '-compression_level', '1', '-update', '1', '-f', 'image2', fileArgument(png)];
  await run('ffmpeg', ['-nostdin', '-y', '-xerror', ...input, ...output]).catch((error: unknown) => {
    // A missing requirement would make every other image wait too.
    if (codeOf(error) !== 'missing-requirement') throw error;
    throw new BadMediaError('unsupported', 'BMP and ICO files need ffmpeg on PATH.');
  });
  return png;
}

/** An SVG is handed over as bytes, since one read from a path may include the files beside it. */
async function inputFor(path: string, outDir: string, maxPixels: number): Promise<string | Buffer> {
  const found = await mediaTypeOf(await buffer(createReadStream(path, { end: MEDIA_HEAD_BYTES - 1 })));
  if (found?.kind !== 'images') throw new BadMediaError('corrupt', 'The file does not start as an image does.');
  const format = FFMPEG_FORMATS[found.extension];
  if (format) return convertToPng(path, format, outDir, maxPixels);
  if (found.extension !== 'svg') return resolve(path);
  if ((await stat(path)).size > MAX_SVG_BYTES) throw new BadMediaError('too-large', 'The SVG is over 10 MB.');
  return readFile(path);
}

function blameFile(error: unknown): never {
  const message = messageOf(error);
  const isUnsupported = /unsupported image format|compression format has not been built in|no decoding plugin/i.test(
    message,
  );
  throw new BadMediaError(isUnsupported ? 'unsupported' : 'corrupt', message);
}

async function writeThumbnails(
  input: string | Buffer,
  outDir: string,
  maxPixels: number,
  failOn: 'error' | 'warning',
): Promise<Rendered> {
  const { width, height } = (await sharp(input, { limitInputPixels: false }).metadata().catch(blameFile)).autoOrient;
  if (width * height > maxPixels) {
    throw new BadMediaError('too-large', `The image is ${width}x${height}, over the limit of ${maxPixels} pixels.`);
  }
  const thumbnails: Rendition[] = [];
  for (const size of THUMBNAIL_SIZES) {
    const { data, info } = await sharp(input, { limitInputPixels: maxPixels, autoOrient: true, failOn })
      .resize(size, size, { fit: 'inside', withoutEnlargement: true })
      .webp()
      .toBuffer({ resolveWithObject: true })
      .catch(blameFile);
    // Written apart from decoding, so that a full disk is not blamed on the file.
    const name = `thumbnail-${size}.webp`;
    const path = join(outDir, name);
    await writeFile(path, data);
    thumbnails.push({ name, path, type: 'image/webp', width: info.width, height: info.height, frameRate: null });
    if (size >= Math.max(width, height)) break;
  }
  return { measures: { kind: 'images', width, height, duration: null, frameRate: null }, renditions: thumbnails };
}

/** Writes upright WebP thumbnails, smallest first. None is enlarged, so a small image gets fewer. */
export async function renderImage(path: string, outDir: string, maxPixels = MAX_PIXELS): Promise<Rendered> {
  await mkdir(outDir, { recursive: true });
  const input = await inputFor(path, outDir, maxPixels);
  try {
    return await writeThumbnails(input, outDir, maxPixels, 'error');
  } catch (error) {
    if (!/premature end of JPEG/i.test(messageOf(error))) throw error;
    // It may lack only its end marker. Once that is added, rows that are missing draw no more than a warning.
    const ended = resolve(outDir, 'ended.jpg');
    await copyFile(path, ended);
    await appendFile(ended, JPEG_END);
    return writeThumbnails(ended, outDir, maxPixels, 'warning').catch((second: unknown) => {
      throw second instanceof BadMediaError ? error : second;
    });
  }
}
