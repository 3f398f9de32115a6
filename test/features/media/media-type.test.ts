import sharp from 'sharp';
import { expect, test } from 'vitest';
import { mediaTypeOf } from '../../../src/features/media/media-type.ts';

test.each(['png', 'jpeg', 'gif', 'webp', 'avif', 'tiff'])('knows %s', async (format) => {
  const image = sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } });
  expect(await mediaTypeOf(await image.toFormat(format).toBuffer())).toMatchObject({
    type: `image/${format}`,
    kind: 'images',
  });
});

test.each([
  Buffer.from('<svg/>'),
  Buffer.from('\ufeff<?xml version="1.0"?>\n<!-- a > b --><!DOCTYPE svg [<!ENTITY a "b">]>\n<svg xmlns="x">'),
  Buffer.from('\ufeff<svg >', 'utf16le'),
])('knows SVG %#', async (bytes) => {
  expect(await mediaTypeOf(bytes)).toEqual({ type: 'image/svg+xml', extension: 'svg', kind: 'images' });
});

test('tells sound from video', async () => {
  expect(await mediaTypeOf(Buffer.from('RIFF\0\0\0\0WAVEfmt '))).toMatchObject({ kind: 'audio' });
  expect(await mediaTypeOf(Buffer.from('\0\0\0\x18ftypisom\0\0\0\0isommp41'))).toMatchObject({ type: 'video/mp4' });
});

test.each([
  '',
  '<html><svg></svg>',
  '<!doctype html><svg></svg>',
  '%PDF-1.4',
  '#EXTM3U',
  'PK\x03\x04',
  'GIFT ideas',
  'BMW cars for sale',
])('%j is not media', async (text) => expect(await mediaTypeOf(Buffer.from(text))).toBeNull());
