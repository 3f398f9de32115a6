import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { openS3Blobs } from '../../src/blobs/drivers/s3.ts';
import { createS3Client } from '../../src/blobs/s3/client.ts';
import { openS3Folder } from '../../src/blobs/s3/objects.ts';
import { Upload } from '../../src/blobs/s3/upload.ts';
import { certificateFor } from '../http/harness.ts';
import { plainRecord, tempFolder } from './records.ts';

function fileWith(text) {
  const path = join(tempFolder(), 'file');
  writeFileSync(path, text);
  return path;
}

const useProfile = (lines) => vi.stubEnv('AWS_CONFIG_FILE', fileWith(`[default]\n${lines}\n`));

beforeEach(() => {
  for (const name of ['AWS_REGION', 'AWS_DEFAULT_REGION', 'AWS_CA_BUNDLE']) vi.stubEnv(name, '');
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', fileWith(''));
  useProfile('');
});
afterEach(() => vi.unstubAllEnvs());

const refusal = (status, code, more = '') => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${code}</Message>${more}</Error>`,
});

/** Answers what SeaweedFS cannot be made to. `answer` returns nothing for a plain success. */
async function mockS3(answer = (_request) => {}, tls = null) {
  const requests = [];
  async function serve(incoming, response) {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, region: headers.authorization.split('/')[2], body: await buffer(incoming) };
    requests.push(request);
    const begun = url.includes('?uploads') ? '<R><UploadId>1</UploadId></R>' : method === 'POST' ? '<R></R>' : '';
    const reply = { status: 200, body: begun, ...answer(request) };
    response.writeHead(reply.status, { connection: 'close', ...reply.headers }).end(reply.body);
  }
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { requests, endpoint: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}` };
}

async function openBlobs({ endpoint }) {
  const blobs = await openS3Blobs('s3://bucket/crawl', { endpoint });
  onTestFinished(blobs.close);
  return blobs;
}

const append = async (s3) => (await openBlobs(s3)).openWriter('w').append([plainRecord('a')]);

test("with an endpoint, the region is the environment's, then the profile's, then us-east-1", async () => {
  const s3 = await mockS3();
  await append(s3);
  useProfile('region = eu-north-1');
  await append(s3);
  vi.stubEnv('AWS_REGION', 'auto');
  await append(s3);
  expect(s3.requests.map(({ region }) => region)).toEqual(['us-east-1', 'eu-north-1', 'auto']);
});

test.each([
  { ...refusal(301, 'PermanentRedirect'), headers: { 'x-amz-bucket-region': 'eu-west-3' } },
  refusal(400, 'AuthorizationHeaderMalformed', '<Region>eu-west-3</Region>'),
])('a wrong region is learned once, from a $status', async (wrong) => {
  const s3 = await mockS3(({ region }) => (region === 'eu-west-3' ? {} : wrong));
  const writer = (await openBlobs(s3)).openWriter('w');
  await writer.append([plainRecord('a')]);
  await writer.append([plainRecord('b')]);
  await append(s3);
  expect(s3.requests.map(({ region }) => region)).toEqual(['us-east-1', 'eu-west-3', 'eu-west-3', 'eu-west-3']);
});

test('every upload has a checksum: MD5, or CRC32 when it is asked for', async () => {
  const s3 = await mockS3();
  async function uploads() {
    await append(s3);
    const folder = await openS3Folder('s3://bucket/out', s3);
    await folder.write('a.md', Buffer.from('text'));
    folder.close();
    const client = await createS3Client(s3);
    const upload = new Upload(client, { Bucket: 'bucket', Key: 'large' }, undefined, 4);
    await upload.write([Buffer.from('123456')]);
    await upload.finish();
    client.destroy();
    const puts = s3.requests.splice(0).filter(({ method }) => method === 'PUT');
    expect(puts).toHaveLength(4);
    return puts;
  }
  for (const { headers, body } of await uploads()) {
    expect(headers['content-md5']).toBe(createHash('md5').update(body).digest('base64'));
    expect(headers).not.toHaveProperty('x-amz-checksum-crc32');
  }
  useProfile('request_checksum_calculation = when_supported');
  for (const { headers } of await uploads()) expect(headers).toHaveProperty('x-amz-checksum-crc32');
});

test('a private authority is named as the cause, and can be trusted', async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const s3 = await mockS3(undefined, tls);
  await expect(append(s3)).rejects.toMatchObject({
    code: 'store-unusable',
    message: expect.stringMatching(/not trusted.*AWS_CA_BUNDLE/),
  });
  useProfile(`ca_bundle = ${fileWith(tls.cert)}`);
  await append(s3);
  useProfile('');
  vi.stubEnv('AWS_CA_BUNDLE', fileWith(tls.cert));
  await append(s3);
  expect(s3.requests).toHaveLength(2);
});

test('what will never pass is no outage', async () => {
  const s3 = await mockS3(() => refusal(501, 'NotImplemented'));
  await expect(append(s3)).rejects.toMatchObject({ code: 'store-unusable' });
  await expect(append({ endpoint: s3.endpoint.replace('http:', 'https:') })).rejects.toThrow(/does not speak TLS/);
});

test.each([
  ['AWS_CA_BUNDLE', '/no/such/file'],
  ['AWS_CA_BUNDLE', import.meta.filename],
  ['AWS_S3_ADDRESSING_STYLE', 'host'],
  ['AWS_REQUEST_CHECKSUM_CALCULATION', 'always'],
])('a wrong %s is refused', async (name, value) => {
  vi.stubEnv(name, value);
  await expect(createS3Client({})).rejects.toMatchObject({
    code: 'invalid-setting',
    message: expect.stringContaining(name),
  });
});

test('path style can be turned off', async () => {
  async function place() {
    const client = await createS3Client({ endpoint: 'http://s3.localhost:1' });
    // Nothing is sent.
    client.middlewareStack.add(
      () =>
        async ({ request }) => ({ output: { at: request.hostname + request.path }, response: {} }),
      { step: 'build', priority: 'low' },
    );
    return (await client.getObject({ Bucket: 'bucket', Key: 'a' })).at;
  }
  expect(await place()).toBe('s3.localhost/bucket/a');
  useProfile('s3 =\n  addressing_style = virtual');
  expect(await place()).toBe('bucket.s3.localhost/a');
  vi.stubEnv('AWS_S3_ADDRESSING_STYLE', 'path');
  expect(await place()).toBe('s3.localhost/bucket/a');
});

test('parts are equal at first and then grow, so that 10,000 hold 67,000 times the first', async () => {
  const sizes = [];
  const client = {
    config: { requestChecksumCalculation: async () => 'WHEN_SUPPORTED' },
    createMultipartUpload: async () => ({ UploadId: '1' }),
    uploadPart: async ({ Body }) => ({ ETag: `${sizes.push(Body.length)}` }),
    completeMultipartUpload: async () => {},
  };
  const upload = new Upload(client, { Bucket: 'bucket', Key: 'large' }, undefined, 1);
  await upload.write([Buffer.alloc(67_000)]);
  await expect(upload.write([Buffer.alloc(1)])).rejects.toThrow(/too large for one object.*--split-size/);
  await upload.finish();
  expect([sizes.length, sizes[4999], sizes[5000], sizes.at(-1)]).toEqual([10_000, 1, 2, 32]);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(67_000);
});

const sweep = { isNeeded: async () => false, dryRun: false };

test.each([
  [
    'a delete left a marker',
    'true',
    { isCertain: true, message: expect.stringMatching(/^Deleted bodies remain.*s3:ListBucketVersions/) },
  ],
  ['a delete left none', 'false', null],
  ['nothing was deleted', null, { isCertain: false, message: expect.stringMatching(/^If the bucket is versioned/) }],
])('without the right to see versions, it says what it knows when %s', async (_name, marker, problem) => {
  const deleted = { status: 204, headers: { 'x-amz-delete-marker': marker } };
  const blobs = await openBlobs(
    await mockS3(({ method }) => (method === 'DELETE' ? deleted : refusal(403, 'AccessDenied'))),
  );
  if (marker) await blobs.remove('w-1.warc.gz');
  expect(await blobs.destroyOldVersions(sweep)).toEqual({ destroyed: 0, problem });
});

test('versions are followed across pages, and a marker stays while its version does', async () => {
  const entry = (tag, name, id, latest) =>
    `<${tag}><Key>crawl/${name}</Key><VersionId>${id}</VersionId><IsLatest>${latest}</IsLatest></${tag}>`;
  const removed = (name) => entry('DeleteMarker', name, `${name}-marker`, true) + entry('Version', name, name, false);
  const pages = [
    `<IsTruncated>true</IsTruncated><NextKeyMarker>next</NextKeyMarker>${entry('DeleteMarker', 'a.warc.gz', 'm', true)}`,
    entry('Version', 'a.warc.gz', 'a', false) +
      entry('Version', 'live.warc.gz', 'live', true) +
      ['locked.warc.gz', 'needed.warc.gz', 'notes.txt'].map(removed).join(''),
  ];
  const s3 = await mockS3(({ url }) => {
    if (url.includes('versioning')) return { body: '<R><Status>Suspended</Status></R>' };
    if (url.includes('versions')) return { body: `<R>${pages[Number(url.includes('key-marker=next'))]}</R>` };
    return url.includes('locked') ? refusal(403, 'AccessDenied') : { status: 204 };
  });
  const result = await (await openBlobs(s3)).destroyOldVersions({
    ...sweep,
    isNeeded: async (file) => file === 'needed.warc.gz',
  });
  expect(result).toEqual({
    destroyed: 1,
    problem: { isCertain: true, message: expect.stringMatching(/refused to delete 1 .*Object Lock/) },
  });
  const deletes = s3.requests.filter(({ method }) => method === 'DELETE');
  expect(deletes.map(({ url }) => /versionId=([^&]*)/.exec(url)[1])).toEqual(['a', 'm', 'locked.warc.gz']);
});
