/** A byte can count this many vectors' bits. */
const BATCH_BYTES: usize = 255 * 16;

/** Half a SimHash: the bits that most of the hashes have set, once each is multiplied by the odd `scrambler`. */
export function majorityBits(hashes: usize, size: i32, scrambler: u32): i32 {
  const end = hashes + size * 4;
  // Zeros fill the last vector, and count for no bit.
  v128.store(end, i32x4.splat(0));
  let bits = 0;
  for (let shift = 0; shift < 8; shift++) {
    // Lane n counts bit `shift` of byte n.
    let totals = i32x4.splat(0);
    for (let at = hashes; at < end; at += BATCH_BYTES) {
      totals = i32x4.add(totals, countBits(at, min(end, at + BATCH_BYTES), scrambler, shift));
    }
    const lanes = i32x4.bitmask(i32x4.gt_s(totals, i32x4.splat(size >>> 1)));
    for (let byte = 0; byte < 4; byte++) bits |= ((lanes >>> byte) & 1) << (byte * 8 + shift);
  }
  return bits;
}

function countBits(from: usize, end: usize, scrambler: u32, shift: i32): v128 {
  const factor = i32x4.splat(scrambler);
  const bit = i8x16.splat(i8(i32(1) << shift));
  let counts = i8x16.splat(0);
  // A true comparison is -1.
  for (let at = from; at < end; at += 16) {
    counts = i8x16.sub(counts, i8x16.eq(v128.and(i32x4.mul(v128.load(at), factor), bit), bit));
  }
  const pairs = i16x8.add(i16x8.extend_low_i8x16_u(counts), i16x8.extend_high_i8x16_u(counts));
  return i32x4.add(i32x4.extend_low_i16x8_u(pairs), i32x4.extend_high_i16x8_u(pairs));
}
