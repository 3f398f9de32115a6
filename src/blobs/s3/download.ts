import { Readable } from 'node:stream';
import type { S3 } from '@aws-sdk/client-s3';
import { type ErrorCode, TreadlightError } from '../../core/errors.ts';
import { S3_RETRIES, type S3Address, urlOf } from './client.ts';
import { s3Error } from './errors.ts';

/**
 * Streams an object, or a range of it. The SDK retries a request that fails; a body that breaks off is resumed here,
 * from the same version of the object. `missing` is the error code for an object that is not there.
 */
export async function download(
  client: S3,
  address: S3Address,
  missing: ErrorCode,
  range?: { offset: number; length: number },
): Promise<Readable> {
  let position = range?.offset ?? 0;
  let end = range && range.offset + range.length;
  let version: string | undefined;
  let body: Readable;

  async function request(): Promise<void> {
    const Range = range || position > 0 ? `bytes=${position}-${end === undefined ? '' : end - 1}` : undefined;
    const reply = await client.getObject({ ...address, Range, IfMatch: version }).catch((error: unknown) => {
      throw s3Error(error, address, missing);
    });
    body = reply.Body as Readable;
    version ??= reply.ETag;
    end ??= reply.ContentLength;
    if (Range && !reply.ContentRange?.startsWith(`bytes ${position}-${end === undefined ? '' : `${end - 1}/`}`)) {
      body.destroy();
      const message = `${urlOf(address)} did not give ${Range}. If it was cut short, restore it from a backup.`;
      throw new TreadlightError(missing, message);
    }
  }

  async function* chunks(): AsyncIterable<Buffer> {
    for (let breaksInARow = 0; ; await request()) {
      try {
        for await (const chunk of body) {
          breaksInARow = 0;
          position += chunk.length;
          yield chunk;
        }
        if (end === undefined || position === end) return;
        throw new Error('the reply ended early');
      } catch (error) {
        if (stream.destroyed || position === end) return;
        if (++breaksInARow > S3_RETRIES) throw s3Error(error, address, missing);
      }
    }
  }

  await request();
  const source = chunks()[Symbol.asyncIterator]();
  // Readable.from would wait for a stalled body before it let go of the connection.
  const stream: Readable = new Readable({
    read() {
      source.next().then(
        (next) => (this.destroyed ? body.destroy() : this.push(next.done ? null : next.value)),
        (error: Error) => this.destroy(error),
      );
    },
    destroy(error, done) {
      body.destroy();
      done(error);
    },
  });
  return stream;
}
