import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createRelay } from 'node:net';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { openS3Blobs } from '../../src/blobs/drivers/s3.ts';
import { createS3Client } from '../../src/blobs/s3/client.ts';
import { readS3Object, writeS3Object } from '../../src/blobs/s3/objects.ts';
import { describeWith } from '../support/servers.ts';
import { collect, plainRecord, sha256 } from './records.ts';

afterEach(() => vi.unstubAllEnvs());

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Passes on only the first `allowance(n)` bytes of the answers on its nth connection, then ends it or falls silent. */
function faultyRelay(port, allowance, fault = 'end') {
  let connections = 0;
  const relay = createRelay((client) => {
    let left = allowance(connections++);
    const server = connect(port, '127.0.0.1');
    client.on('error', () => {}).on('close', () => server.destroy());
    client.pipe(server).on('error', () => {});
    server.on('data', (chunk) => {
      client.write(chunk.subarray(0, left));
      left -= chunk.length;
      if (left > 0) return;
      server.destroy();
      if (fault === 'end') client.end();
    });
  });
  return listen(relay);
}

describeWith(['s3'], 'S3', (servers) => {
  const direct = () => ({ endpoint: servers.s3.endpoint });

  async function openBlobs(url, options = direct()) {
    const blobs = await openS3Blobs(url, options);
    onTestFinished(blobs.close);
    return blobs;
  }

  test.each([0, 1000, 16 * 2 ** 20, 17_000_000])('an object of %i bytes is written and read back', async (size) => {
    const url = `${servers.s3.url}/out/a b+%20é-${size}`;
    const bytes = randomBytes(size);
    await pipeline(Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]), await writeS3Object(url, direct()));
    expect(sha256(await buffer(await readS3Object(url, direct())))).toBe(sha256(bytes));
  });

  test('a write that is given up leaves neither an object nor parts', async () => {
    const url = `${servers.s3.url}/given-up`;
    const output = await writeS3Object(url, direct());
    await new Promise((resolve) => output.write(Buffer.alloc(17_000_000), resolve));
    const client = await createS3Client(direct());
    const uploads = async () => (await client.listMultipartUploads({ Bucket: servers.s3.bucket })).Uploads ?? [];
    expect(await uploads()).toHaveLength(1);
    await once(output.destroy(), 'close');
    expect(await uploads()).toEqual([]);
    client.destroy();
    await expect(readS3Object(url, direct())).rejects.toMatchObject({ code: 'not-found' });
  });

  test.each(['end', 'stall'])('a read resumes each time that its connection meets a fault: %s', async (fault) => {
    const bytes = randomBytes(1_000_000);
    await servers.s3.put('seeds', bytes);
    const endpoint = await faultyRelay(servers.s3.port, () => 300_000, fault);
    const read = await buffer(await readS3Object(`${servers.s3.url}/seeds`, { endpoint, timeoutMs: 400 }));
    expect(sha256(read)).toBe(sha256(bytes));
  });

  test('a read does not splice two versions of an object', async () => {
    await servers.s3.put('changing', randomBytes(1_000_000));
    const endpoint = await faultyRelay(servers.s3.port, () => 300_000);
    const input = await readS3Object(`${servers.s3.url}/changing`, { endpoint });
    await servers.s3.put('changing', randomBytes(1_000_000));
    await expect(buffer(input)).rejects.toThrow(/changed while it was being read/);
  });

  test('a request is retried twice, and no more', async () => {
    await servers.s3.put('small', 'text');
    const read = async (failures) => {
      const endpoint = await faultyRelay(servers.s3.port, (n) => (n < failures ? 0 : 1e9));
      return String(await buffer(await readS3Object(`${servers.s3.url}/small`, { endpoint })));
    };
    expect(await read(2)).toBe('text');
    await expect(read(3)).rejects.toMatchObject({ code: 'store-unavailable' });
  });

  test('refused credentials and a missing bucket are named', async () => {
    await expect(collect((await openBlobs('s3://no-such-bucket')).list())).rejects.toMatchObject({
      code: 'store-unusable',
      message: expect.stringContaining('no S3 bucket named no-such-bucket'),
    });
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'wrong');
    const refusal = { code: 'store-unusable', message: expect.stringContaining('refused the credentials') };
    await expect(readS3Object(`${servers.s3.url}/seeds`, direct())).rejects.toMatchObject(refusal);
    const writer = (await openBlobs(servers.s3.url)).openWriter('w');
    await expect(writer.append([plainRecord('a')])).rejects.toMatchObject(refusal);
  });

  test('an archive below the prefix gets its storage class, and is not listed with the rest', async () => {
    const cold = await openBlobs(`${servers.s3.url}/crawl/cold/`, direct());
    const { files } = await cold.openWriter('w', { storageClass: 'STANDARD_IA' }).append([plainRecord('a')]);
    const client = await createS3Client(direct());
    const object = await client.headObject({ Bucket: servers.s3.bucket, Key: `crawl/cold/${files[0].name}` });
    client.destroy();
    expect(object.StorageClass).toBe('STANDARD_IA');
    expect(await collect((await openBlobs(`${servers.s3.url}/crawl`)).list())).toEqual([]);
  });

  test('a silent server fails an append, which succeeds when it answers again', async () => {
    let allowance = 0;
    const endpoint = await faultyRelay(servers.s3.port, () => allowance, 'stall');
    const blobs = await openBlobs(`${servers.s3.url}/silent`, { endpoint, timeoutMs: 500 });
    const writer = blobs.openWriter('w');
    await expect(writer.append([plainRecord('a')])).rejects.toMatchObject({ code: 'store-unavailable' });
    allowance = 1e9;
    const { locations } = await writer.append([plainRecord('a')]);
    expect(String((await blobs.read(locations[0])).wire)).toBe('a');
  });
});

// SeaweedFS serves every storage class at once, so this answers as AWS documents.
test('an archived object says how to restore it', async () => {
  const server = createServer((_request, response) => {
    response.writeHead(403, { connection: 'close' }).end('<Error><Code>InvalidObjectState</Code></Error>');
  });
  const blobs = await openS3Blobs('s3://cold/crawl', { endpoint: await listen(server) });
  await expect(blobs.read({ file: 'w-1.warc.gz', offset: 0, length: 9 })).rejects.toMatchObject({
    code: 'body-unreadable',
    message: expect.stringContaining('aws s3api restore-object --bucket cold --key crawl/w-1.warc.gz'),
  });
});

test.each(['s3://', 's3://bucket', 's3://bucket/folder/', 's3://key:hunter2@bucket/a'])(
  '%s is refused',
  async (url) => {
    const error = await readS3Object(url).catch((thrown) => thrown);
    expect(error.code).toBe('invalid-setting');
    expect(error.message).not.toContain('hunter2');
  },
);
