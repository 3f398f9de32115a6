import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createS3Client, parseS3Url, type S3Address, type S3Options } from './client.ts';
import { s3Error } from './errors.ts';
import { putObject, Upload } from './upload.ts';

/** The objects under a prefix, as the folder of an export. */
export async function openS3Folder(url: string, options: S3Options = {}) {
  const { Bucket, Key } = parseS3Url(url);
  const Prefix = Key === '' || Key.endsWith('/') ? Key : `${Key}/`;
  const client = await createS3Client(options);
  const at = (name: string): S3Address => ({ Bucket, Key: `${Prefix}${name}` });
  const request = <T>(name: string, work: Promise<T>): Promise<T> =>
    work.catch((error: unknown) => {
      throw s3Error(error, at(name), 'not-found');
    });

  return {
    async sizeOf(name: string): Promise<number | undefined> {
      return (await client.headObject(at(name)).catch(() => undefined))?.ContentLength;
    },
    read: (name: string, maxBytes: number): Promise<Buffer | undefined> =>
      client
        .getObject({ ...at(name), Range: `bytes=0-${maxBytes - 1}` })
        .then(({ Body }) => buffer(Body as Readable))
        .catch(() => undefined),
    async write(name: string, content: Buffer | AsyncIterable<Buffer>): Promise<void> {
      if (Buffer.isBuffer(content)) {
        await request(name, putObject(client, at(name), content));
        return;
      }
      const upload = new Upload(client, at(name));
      try {
        for await (const chunk of content) await request(name, upload.write([chunk]));
        await request(name, upload.finish());
      } finally {
        await upload.abandon();
      }
    },
    async *names(): AsyncGenerator<string> {
      let ContinuationToken: string | undefined;
      do {
        const page = await request('', client.listObjectsV2({ Bucket, Prefix, ContinuationToken }));
        for (const { Key = '' } of page.Contents ?? []) yield Key.slice(Prefix.length);
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
    },
    async remove(name: string): Promise<void> {
      await request(name, client.deleteObject(at(name)));
    },
    close: (): void => client.destroy(),
  };
}
