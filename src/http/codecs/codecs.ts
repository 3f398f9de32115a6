import type { Duplex } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Layer } from './layer.ts';
import { decodeLeniently, isGzipAt, paddingOf } from './lenient.ts';
import { isZstdAt } from './zstd/frames.ts';
import { createZstdDecoder } from './zstd/read-zstd.ts';

/** One content coding. To support another, add it to `CODECS`: requests, pages, media and storage all follow that list. */
export interface Codec {
  /** As `Accept-Encoding` and `Content-Encoding` spell it. */
  name: string;
  alias?: string;
  /** Decodes as much of a whole body as can be read, up to `maxBytes`. Null if it is not coded after all. Never throws. */
  decode(input: Buffer, maxBytes: number, scratch?: Buffer): Layer | null;
  /** A strict decoder, for a body that does not fit in memory. */
  createDecoder(): Duplex;
  /** Whether any WARC reader would get `decoded` from `wire`. If not, the body is stored decoded. */
  isPortable(wire: Buffer, decoded: Buffer): boolean;
}

const isGzip = (wire: Buffer): boolean => wire[0] === 0x1f && wire[1] === 0x8b;
const isZlib = (wire: Buffer): boolean => wire[0] === 0x78 && wire.readUInt16BE(0) % 31 === 0;

export const GZIP: Codec = {
  name: 'gzip',
  alias: 'x-gzip',
  decode: (input, maxBytes, scratch) => decodeLeniently(input, 'gzip', maxBytes, scratch),
  createDecoder: createUnzip,
  isPortable: (wire, decoded) => isGzip(wire) && wire.readUInt32LE(wire.length - 4) === decoded.length,
};

const CODECS: readonly Codec[] = [
  GZIP,
  {
    name: 'deflate',
    alias: 'x-deflate',
    decode: (input, maxBytes, scratch) => decodeLeniently(input, 'deflate', maxBytes, scratch),
    createDecoder: createUnzip,
    isPortable: isZlib,
  },
  {
    name: 'br',
    decode: (input, maxBytes, scratch) => decodeLeniently(input, 'br', maxBytes, scratch),
    createDecoder: createBrotliDecompress,
    isPortable: (wire) => !isGzipAt(wire, paddingOf(wire)) && !isZlib(wire) && !isZstdAt(wire, paddingOf(wire)),
  },
  {
    name: 'zstd',
    decode: (input, maxBytes, scratch) => decodeLeniently(input, 'zstd', maxBytes, scratch),
    createDecoder: createZstdDecoder,
    // Most WARC readers have no Zstandard.
    isPortable: () => false,
  },
];

export const ACCEPT_ENCODING = CODECS.map(({ name }) => name).join(', ');

/** `label` is one coding, in lower case. */
export const codecFor = (label: string): Codec | undefined =>
  CODECS.find(({ name, alias }) => label === name || label === alias);
