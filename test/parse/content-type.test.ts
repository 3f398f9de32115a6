import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { kindOf, mayBePage, mediaTypeOf } from '../../src/core/content-type.ts';
import { bytes } from './page-samples.ts';

test.each([
  [' Text/HTML ; charset=x', 'text/html'],
  ['text/plain, text/html, */*', 'text/html'],
  ['text/html; note="a, image/png;"', 'text/html'],
  ['text/html charset=utf-8', 'text/html'],
  ['html', null],
  ['', null],
  [null, null],
])('media type of %j', (header, mediaType) => expect(mediaTypeOf(header)).toBe(mediaType));

test('only what may be a page is worth downloading', () => {
  const pages = [null, 'text/csv', 'application/xhtml+xml', 'application/octet-stream', 'unknown/unknown', 'txt/html'];
  expect([...pages, 'image/png', 'application/pdf', 'application/json'].filter(mayBePage)).toEqual(pages);
});

test.each([
  [null, '\n<!DOCTYPE html><p>', 'html'],
  [null, '<!-- saved -->\n<section>', 'html'],
  [null, 'Just words', 'text'],
  [null, '\0\x01\x02\x03', 'other'],
  ['text/plain', '\xef\xbb\xbf<?xml version="1.0"?>\n<html>', 'html'],
  ['text/plain', 'Use <b>bold</b>', 'text'],
  ['text/markdown', '<p align=center>', 'text'],
  ['application/octet-stream', '<html>', 'html'],
  ['application/octet-stream', 'some key file', 'other'],
  ['text/html', 'no tags', 'html'],
  ['text/html', '', 'html'],
  ['text/html', '<title>a\0\0\0\0b</title>', 'html'],
  ['text/html', '\xff\xfeh\0i\0 \0y\0o\0u\0', 'html'],
  [null, '\xfe\xff\0<\0p\0>', 'html'],
  ['text/html', '%PDF-1.7', 'other'],
  ['text/html', '\x89PNG\r\n', 'other'],
  ['text/html', gzipSync('<html>').toString('latin1'), 'other'],
  ['image/png', '<html>', 'other'],
])('%s holding %j is %s', (mediaType, body, kind) => expect(kindOf(mediaType, bytes(body))).toBe(kind));
