import { Duplex } from 'node:stream';
import { endsLikePage, type Layer } from '../layer.ts';
import { ZstdDecoder } from './decoder.ts';
import { placeOfCut } from './frames.ts';

let shared: ZstdDecoder | undefined;

/** Decodes as much of a Zstandard stream as can be read, up to `maxBytes`. */
export function readZstd(input: Buffer, maxBytes: number): Layer {
  shared ??= new ZstdDecoder();
  const decoder = shared;
  decoder.reset();
  const parts: Buffer[] = [];
  const used = input.length;
  let length = 0;
  for (const part of decoder.push(input)) {
    parts.push(part);
    length += part.length;
    if (length > maxBytes) return { body: Buffer.concat(parts, maxBytes), tooLarge: true, damaged: false, used };
  }
  const body = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  const { state, frameStart } = decoder;
  if (state === 'corrupt') return { body, tooLarge: false, damaged: true, corrupt: true, used };
  if (decoder.isComplete || state === 'text') return { body, tooLarge: false, damaged: false, used };
  // Fewer than four bytes are left over. They are a cut frame only if they begin like one.
  if (state === 'between-frames')
    return { body, tooLarge: false, damaged: input[frameStart] === 0x28 || length === 0, used };
  const cut = placeOfCut(input, frameStart);
  const isWhole = cut === 'in-checksum' || (cut === 'between-blocks' && endsLikePage(body));
  return { body, tooLarge: false, damaged: !isWhole, used };
}

export const createZstdDecoder = (): Duplex =>
  Duplex.from(async function* (chunks: AsyncIterable<Buffer>) {
    const decoder = new ZstdDecoder();
    for await (const chunk of chunks) yield* decoder.push(chunk);
    if (!decoder.isComplete) throw new Error('the Zstandard stream is damaged');
  });
