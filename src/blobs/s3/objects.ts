import { type Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { TreadlightError } from '../../core/errors.ts';
import { createS3Client, listObjects, parseS3Prefix, parseS3Url, type S3Address } from './client.ts';
import { download } from './download.ts';
import { s3Error } from './errors.ts';
import type { S3Options } from './settings.ts';
import { putObject, Upload } from './upload.ts';

/** Streams one object. A missing key is `not-found`. Read the stream to its end or destroy it. */
export async function readS3Object(url: string, options: S3Options = {}): Promise<Readable> {
  const address = objectAddress(url);
  const client = await createS3Client(options);
  try {
    return (await download(client, address, 'not-found')).once('close', () => client.destroy());
  } catch (error) {
    client.destroy();
    throw error;
  }
}

/** The object appears when the stream finishes. Destroying the stream before that leaves nothing. */
export async function writeS3Object(url: string, options: S3Options = {}): Promise<Writable> {
  const address = objectAddress(url);
  const client = await createS3Client(options);
  const upload = new Upload(client, address);
  let lastStep: Promise<void> = Promise.resolve();

  function step(work: Promise<void>, done: (error?: Error) => void): void {
    lastStep = work.then(
      () => done(),
      (error: unknown) => done(s3Error(error, address, 'not-found')),
    );
  }

  return new Writable({
    write: (chunk: Buffer, _encoding, done) => step(upload.write([chunk]), done),
    final: (done) => step(upload.finish(), done),
    async destroy(error, done) {
      await lastStep;
      await upload.abandon();
      client.destroy();
      done(error);
    },
  });
}

function objectAddress(url: string): S3Address {
  const address = parseS3Url(url);
  if (address.Key && !address.Key.endsWith('/')) return address;
  throw new TreadlightError('invalid-setting', `${url} names no object. Add its key, as in s3://bucket/path/name.`);
}

/** The objects under a prefix, as the folder of an export. */
export async function openS3Folder(url: string, options: S3Options = {}) {
  const { Bucket, Key: Prefix } = parseS3Prefix(url);
  const client = await createS3Client(options);
  const at = (name: string): S3Address => ({ Bucket, Key: `${Prefix}${name}` });
  const fail = (name: string) => (error: unknown) => Promise.reject(s3Error(error, at(name), 'not-found'));

  return {
    async sizeOf(name: string): Promise<number | undefined> {
      return (await client.headObject(at(name)).catch(() => undefined))?.ContentLength;
    },
    read: (name: string, maxBytes: number): Promise<Buffer | undefined> =>
      client
        .getObject({ ...at(name), Range: `bytes=0-${maxBytes - 1}` })
        .then(({ Body }) => buffer(Body as Readable))
        .catch(() => undefined),
    open: (name: string): Promise<Readable | undefined> =>
      download(client, at(name), 'not-found').catch(() => undefined),
    async write(name: string, content: Buffer | AsyncIterable<Buffer>): Promise<void> {
      if (Buffer.isBuffer(content)) return putObject(client, at(name), content).catch(fail(name));
      const upload = new Upload(client, at(name));
      try {
        for await (const chunk of content) await upload.write([chunk]).catch(fail(name));
        await upload.finish().catch(fail(name));
      } finally {
        await upload.abandon();
      }
    },
    async *names(): AsyncGenerator<string> {
      for await (const { Key = '' } of listObjects(client, { Bucket, Prefix }, fail('')))
        yield Key.slice(Prefix.length);
    },
    async remove(name: string): Promise<void> {
      await client.deleteObject(at(name)).catch(fail(name));
    },
    close: (): void => client.destroy(),
  };
}
