import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { bodyToStore } from '../../src/blobs/warc/body-to-store.ts';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'treadlight-blobs-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function plainRecord(content, headers = ['Content-Type', 'text/html']) {
  const decoded = Buffer.from(content);
  return {
    url: 'https://example.com/page',
    fetchedAt: Date.UTC(2026, 0, 2, 3, 4, 5),
    address: '192.0.2.1',
    hash: sha256(decoded),
    head: { status: 200, statusText: 'OK', headers },
    truncated: false,
    body: { bytes: decoded, coded: false },
  };
}

export function codedRecord(content, headers = ['Content-Encoding', 'gzip'], compress = gzipSync) {
  const record = plainRecord(content, headers);
  const { bytes } = record.body;
  return {
    ...record,
    decoded: bytes,
    body: bodyToStore({ headers, wire: compress(bytes) }, { body: bytes, coded: true }, false),
  };
}

export function spooledRecord(path, size) {
  return { ...plainRecord('', ['Content-Type', 'video/mp4']), body: { path, size } };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
