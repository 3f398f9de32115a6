import { type Readable, Writable } from 'node:stream';
import { TreadlightError } from '../../core/errors.ts';
import { createS3Client, parseS3Url, type S3Address, type S3Options } from './client.ts';
import { download } from './download.ts';
import { s3Error } from './errors.ts';
import { Upload } from './upload.ts';

export type { S3Options };

/** Streams one object, through breaks. A missing key is `not-found`. Read the stream to its end or destroy it. */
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
