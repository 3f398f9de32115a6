import { mkdir, open, readFile, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import sharp from 'sharp';
import { MEDIA_HEAD_BYTES, mediaTypeOf } from '../../content/media-type.ts';
import { messageOf } from '../../model/errors.ts';
import { BadMediaError, MAX_PIXELS, type RenderOptions, type Rendition } from './rendition.ts';

export interface RenderedImage {
  /** As shown, once turned upright. */
  width: number;
  height: number;
  thumbnails: Rendition[];
}

/** The longer side of each thumbnail. */
const THUMBNAIL_SIZES = [160, 480, 1024];
const TIME_LIMIT_MS = 60_000;
const MAX_SVG_BYTES = 10 * 1024 * 1024;

// The cache goes by file name, holds files open, and never pays when each file is seen once.
sharp.cache(false);

async function readHead(path: string): Promise<Uint8Array> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(MEDIA_HEAD_BYTES), 0, MEDIA_HEAD_BYTES, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

/** An SVG is handed over as bytes, since one read from a path may include the files beside it. */
async function inputFor(path: string): Promise<string | Buffer> {
  const found = await mediaTypeOf(await readHead(path));
  if (found?.kind !== 'images') throw new BadMediaError('corrupt', 'The file does not start as an image does.');
  if (found.extension !== 'svg') return resolve(path);
  if ((await stat(path)).size > MAX_SVG_BYTES) throw new BadMediaError('too-large', 'The SVG is over 10 MB.');
  return readFile(path);
}

function blameFile(error: unknown): never {
  const message = messageOf(error);
  if (/timeout: \d+% complete/.test(message)) throw new BadMediaError('timeout', 'The image took too long to decode.');
  const isUnsupported = /unsupported image format|compression format has not been built in|no decoding plugin/i.test(
    message,
  );
  throw new BadMediaError(isUnsupported ? 'unsupported' : 'corrupt', message);
}

/** Writes upright WebP thumbnails, smallest first. None is enlarged, so a small image gets fewer. */
export async function renderImage(path: string, outDir: string, options: RenderOptions = {}): Promise<RenderedImage> {
  const { signal, timeLimitMs = TIME_LIMIT_MS, maxPixels = MAX_PIXELS } = options;
  const input = await inputFor(path);
  const { width, height } = (await sharp(input, { limitInputPixels: false }).metadata().catch(blameFile)).autoOrient;
  if (width * height > maxPixels) {
    throw new BadMediaError('too-large', `The image is ${width}x${height}, over the limit of ${maxPixels} pixels.`);
  }
  await mkdir(outDir, { recursive: true });
  const thumbnails: Rendition[] = [];
  for (const size of THUMBNAIL_SIZES) {
    signal?.throwIfAborted();
    const { data, info } = await sharp(input, { limitInputPixels: maxPixels, autoOrient: true, failOn: 'error' })
      .timeout({ seconds: Math.min(3600, Math.ceil(timeLimitMs / THUMBNAIL_SIZES.length / 1000)) })
      .resize(size, size, { fit: 'inside', withoutEnlargement: true })
      .webp()
      .toBuffer({ resolveWithObject: true })
      .catch(blameFile);
    // Written apart from decoding, so that a full disk is not blamed on the file.
    const name = `thumbnail-${size}.webp`;
    const target = join(outDir, name);
    await writeFile(target, data);
    thumbnails.push({
      name,
      path: target,
      type: 'image/webp',
      width: info.width,
      height: info.height,
      frameRate: null,
    });
    if (size >= Math.max(width, height)) break;
  }
  return { width, height, thumbnails };
}
