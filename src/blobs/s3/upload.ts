import { getFips, hash } from 'node:crypto';
import type { CompletedPart, S3, StorageClass } from '@aws-sdk/client-s3';
import { invalidUsage } from '../../core/errors.ts';
import { type S3Address, urlOf } from './client.ts';

const MAX_PARTS = 10_000;
const FIRST_PART_BYTES = 16 * 1024 * 1024;
/** Some servers want every part the same size, so parts grow late: after 83 GB, which lets an object reach 1.1 TB. */
const EQUAL_PARTS = 5000;
const PARTS_PER_DOUBLING = 1000;

const sendsCrc = async ({ config }: S3): Promise<boolean> =>
  (await config.requestChecksumCalculation()) === 'WHEN_SUPPORTED';

/** A bucket with Object Lock takes no upload without a checksum. FIPS mode has no MD5. */
const contentMd5 = async (client: S3, body: Buffer): Promise<string | undefined> =>
  (await sendsCrc(client)) || getFips() ? undefined : hash('md5', body, 'base64');

export async function putObject(
  client: S3,
  address: S3Address,
  Body: Buffer,
  StorageClass?: StorageClass,
): Promise<void> {
  await client.putObject({ ...address, StorageClass, Body, ContentMD5: await contentMd5(client, Body) });
}

/**
 * Writes one object through one buffer: a single request if it fits, and otherwise in parts. It appears whole or not at all.
 * `@aws-sdk/lib-storage` has one part size, so a terabyte would take 100 MB parts, and it gives parts no Content-MD5.
 */
export class Upload {
  readonly #client: S3;
  readonly #address: S3Address;
  readonly #storageClass: StorageClass | undefined;
  readonly #parts: CompletedPart[] = [];
  #buffer: Buffer;
  #filled = 0;
  #uploadId: string | undefined;

  constructor(client: S3, address: S3Address, storageClass?: string, firstPartBytes = FIRST_PART_BYTES) {
    this.#buffer = Buffer.allocUnsafe(firstPartBytes);
    this.#client = client;
    this.#address = address;
    // Other servers have classes of their own, so only the server can validate it.
    this.#storageClass = storageClass as StorageClass | undefined;
  }

  async write(pieces: readonly Buffer[]): Promise<void> {
    for (const piece of pieces) {
      for (let at = 0; at < piece.length; ) {
        if (this.#filled === this.#buffer.length) await this.#makeRoom();
        const copied = piece.copy(this.#buffer, this.#filled, at);
        this.#filled += copied;
        at += copied;
      }
    }
  }

  async finish(): Promise<void> {
    if (this.#uploadId === undefined)
      return putObject(this.#client, this.#address, this.#buffer.subarray(0, this.#filled), this.#storageClass);
    await this.#sendPart();
    const MultipartUpload = { Parts: this.#parts };
    await this.#client.completeMultipartUpload({ ...this.#address, UploadId: this.#uploadId, MultipartUpload });
    this.#uploadId = undefined;
  }

  /** Drops the parts of an unfinished upload. If S3 is unavailable, only the bucket's lifecycle rule can. */
  async abandon(): Promise<void> {
    if (this.#uploadId === undefined) return;
    await this.#client.abortMultipartUpload({ ...this.#address, UploadId: this.#uploadId }).catch(() => {});
  }

  async #makeRoom(): Promise<void> {
    if (this.#parts.length + 1 === MAX_PARTS) {
      const message = `${urlOf(this.#address)} would be too large for one object. Divide it with --split-size.`;
      throw invalidUsage(message);
    }
    await this.#sendPart();
    const sent = this.#parts.length;
    if (sent >= EQUAL_PARTS && sent % PARTS_PER_DOUBLING === 0)
      this.#buffer = Buffer.allocUnsafe(2 * this.#buffer.length);
  }

  async #sendPart(): Promise<void> {
    // Parts may carry a checksum only if the upload was begun with its algorithm.
    const checksums = await sendsCrc(this.#client);
    const target = { ...this.#address, ChecksumAlgorithm: checksums ? ('CRC32' as const) : undefined };
    this.#uploadId ??= (
      await this.#client.createMultipartUpload({ ...target, StorageClass: this.#storageClass })
    ).UploadId;
    const PartNumber = this.#parts.length + 1;
    const Body = this.#buffer.subarray(0, this.#filled);
    const sent = await this.#client.uploadPart({
      ...target,
      UploadId: this.#uploadId,
      PartNumber,
      Body,
      ContentMD5: await contentMd5(this.#client, Body),
    });
    this.#parts.push({ PartNumber, ETag: sent.ETag, ChecksumCRC32: checksums ? sent.ChecksumCRC32 : undefined });
    this.#filled = 0;
  }
}
