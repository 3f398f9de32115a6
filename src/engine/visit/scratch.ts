const SCRATCH_BYTES = 4 * 2 ** 20;

let spare: Buffer | undefined = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

/** Lends the one buffer that pages are unpacked into, unless it is in use. Nothing of it may outlive `use`. */
export async function withScratch<T>(use: (room: Buffer | undefined) => Promise<T>): Promise<T> {
  const room = spare;
  spare = undefined;
  try {
    return await use(room);
  } finally {
    if (room) spare = room;
  }
}
