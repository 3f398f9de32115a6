import type { CompletedPart, S3, StorageClass } from '@aws-sdk/client-s3';
import type { S3Address } from './s3-client.ts';

/** S3 takes 10,000 parts, so an object can reach 83 GB. Some servers want every part the same size. */
const PART_BYTES = 8 * 1024 * 1024;

/** Writes one object through one buffer: a single request if it fits, and otherwise in parts. It appears whole or not at all. */
export class Upload {
  readonly #client: S3;
  readonly #address: S3Address;
  readonly #storageClass: StorageClass | undefined;
  readonly #buffer = Buffer.allocUnsafe(PART_BYTES);
  readonly #parts: CompletedPart[] = [];
  #filled = 0;
  #uploadId: string | undefined;

  constructor(client: S3, address: S3Address, storageClass?: string) {
    this.#client = client;
    this.#address = address;
    // Other servers have classes of their own, so the server is the judge.
    this.#storageClass = storageClass as StorageClass | undefined;
  }

  async write(pieces: readonly Buffer[]): Promise<void> {
    for (const piece of pieces) {
      for (let at = 0; at < piece.length; ) {
        if (this.#filled === PART_BYTES) await this.#sendPart();
        const copied = piece.copy(this.#buffer, this.#filled, at);
        this.#filled += copied;
        at += copied;
      }
    }
  }

  async finish(): Promise<void> {
    if (this.#uploadId === undefined) {
      const Body = this.#buffer.subarray(0, this.#filled);
      await this.#client.putObject({ ...this.#address, StorageClass: this.#storageClass, Body });
      return;
    }
    await this.#sendPart();
    const MultipartUpload = { Parts: this.#parts };
    await this.#client.completeMultipartUpload({ ...this.#address, UploadId: this.#uploadId, MultipartUpload });
    this.#uploadId = undefined;
  }

  /** Drops the parts of an unfinished upload. If S3 is away, only the bucket's lifecycle rule can. */
  async abandon(): Promise<void> {
    if (this.#uploadId === undefined) return;
    await this.#client.abortMultipartUpload({ ...this.#address, UploadId: this.#uploadId }).catch(() => {});
  }

  async #sendPart(): Promise<void> {
    // Parts may carry a checksum only if the upload was begun with its algorithm.
    const checksums = (await this.#client.config.requestChecksumCalculation()) === 'WHEN_SUPPORTED';
    const target = { ...this.#address, ChecksumAlgorithm: checksums ? ('CRC32' as const) : undefined };
    this.#uploadId ??= (
      await this.#client.createMultipartUpload({ ...target, StorageClass: this.#storageClass })
    ).UploadId;
    const PartNumber = this.#parts.length + 1;
    const Body = this.#buffer.subarray(0, this.#filled);
    const sent = await this.#client.uploadPart({ ...target, UploadId: this.#uploadId, PartNumber, Body });
    this.#parts.push({ PartNumber, ETag: sent.ETag, ChecksumCRC32: checksums ? sent.ChecksumCRC32 : undefined });
    this.#filled = 0;
  }
}
