import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { requireProgram } from './programs.mjs';
import { freePort, startThrowaway } from './throwaway.mjs';

const BUCKET = 'treadlight';
const REGION = 'us-east-1';
const CREDENTIALS = { accessKeyId: 'throwaway', secretAccessKey: 'throwaway-secret' };
const IDENTITY = {
  name: 'throwaway',
  credentials: [{ accessKey: CREDENTIALS.accessKeyId, secretKey: CREDENTIALS.secretAccessKey }],
  actions: ['Admin', 'Read', 'List', 'Tagging', 'Write'],
};

async function choosePorts() {
  const ports = {};
  const sockets = [];
  for (const part of ['master', 'volume', 'filer', 's3']) {
    const grpc = await freePort();
    Object.assign(ports, { [`${part}.port`]: await freePort(), [`${part}.port.grpc`]: grpc });
    // No flag moves these.
    sockets.push(`/tmp/seaweedfs-${part}-grpc-${grpc}.sock`);
  }
  return { ports, sockets };
}

function flagsFor(directory, ports) {
  const flags = {
    dir: directory,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 64,
    'volume.max': 1000,
    'volume.minFreeSpace': '100MiB',
    'volume.preStopSeconds': 0,
    'filer.localSocket': join(directory, 'filer.sock'),
    s3: true,
    's3.config': join(directory, 's3.json'),
    's3.localSocket': join(directory, 's3.sock'),
    's3.port.iceberg': 0,
    ...ports,
  };
  return Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
}

/**
 * Makes a bucket, unless it is there, on the throwaway server at `port`. `url` names it, `env` points the AWS SDK at
 * the server, and `put(key, body)` and `get(key)` write and read small objects.
 */
export async function openBucket(port, Bucket) {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { S3 } = await import('@aws-sdk/client-s3');
  const endpoint = `http://127.0.0.1:${port}`;
  const client = new S3({
    endpoint,
    region: REGION,
    credentials: { ...CREDENTIALS },
    defaultsMode: 'legacy',
    forcePathStyle: true,
    maxAttempts: 1,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { httpAgent: { keepAlive: false }, socketTimeout: 20_000 },
  });
  const put = (Key, Body) => client.putObject({ Bucket, Key, Body });
  const get = async (Key) => buffer((await client.getObject({ Bucket, Key })).Body);

  await client.headBucket({ Bucket }).catch(() => client.createBucket({ Bucket }));
  // A new server takes one write, then holds all others until it is 15 s old. That stall must not fall in a test.
  await put('ready', 'first');
  await put('ready', 'second');
  await get('ready');
  await client.deleteObject({ Bucket, Key: 'ready' });

  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
    AWS_SESSION_TOKEN: '',
    AWS_PROFILE: '',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { url: `s3://${Bucket}`, bucket: Bucket, endpoint, region: REGION, port, env, put, get };
}

/** SeaweedFS with one empty bucket, whose fields are on the handle. Starting and restarting each take 15 s. */
export async function startS3() {
  const command = requireProgram('s3');
  const { ports, sockets } = await choosePorts();
  let bucket;
  const server = await startThrowaway({ name: 's3', strays: sockets }, (directory) => {
    writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities: [IDENTITY] }));
    return {
      command,
      args: ['server', ...flagsFor(directory, ports)],
      async isReady() {
        bucket = await openBucket(ports['s3.port'], BUCKET).catch(() => null);
        return bucket;
      },
    };
  });
  return Object.assign(server, bucket);
}
