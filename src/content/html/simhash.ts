/** Binary counters for 32 bit positions side by side: bit b of `planes[p]` is digit p of position b's count. */
const planes = new Int32Array(32);

/** Half a SimHash: the bits that most of the hashes have set, once each is multiplied by the odd `scrambler`. */
export function majorityBits(hashes: Int32Array, size: number, scrambler: number): number {
  planes.fill(0);
  const digits = 32 - Math.clz32(size);
  let at = 0;
  while (at + 2 <= size) {
    // The low digits stay in registers, for as many hashes as they can count.
    let ones = 0;
    let twos = 0;
    let fours = 0;
    let eights = 0;
    let sixteens = 0;
    let thirtyTwos = 0;
    for (const end = Math.min(size, at + 62); at + 2 <= end; at += 2) {
      const first = Math.imul(hashes[at] as number, scrambler);
      const second = Math.imul(hashes[at + 1] as number, scrambler);
      const toTwos = (first & second) | (ones & (first ^ second));
      const toFours = twos & toTwos;
      const toEights = fours & toFours;
      const toSixteens = eights & toEights;
      thirtyTwos ^= sixteens & toSixteens;
      sixteens ^= toSixteens;
      eights ^= toEights;
      fours ^= toFours;
      twos ^= toTwos;
      ones ^= first ^ second;
    }
    add(ones, 0, digits);
    add(twos, 1, digits);
    add(fours, 2, digits);
    add(eights, 3, digits);
    add(sixteens, 4, digits);
    add(thirtyTwos, 5, digits);
  }
  if (at < size) add(Math.imul(hashes[at] as number, scrambler), 0, digits);
  return bitsAbove(size >>> 1, digits);
}

function add(bits: number, fromDigit: number, digits: number): void {
  for (let digit = fromDigit, carry = bits; digit < digits; digit++) {
    const plane = planes[digit] as number;
    planes[digit] = plane ^ carry;
    carry &= plane;
  }
}

function bitsAbove(threshold: number, digits: number): number {
  let above = 0;
  for (let digit = 0; digit < digits; digit++) {
    const plane = planes[digit] as number;
    above = (threshold >>> digit) & 1 ? above & plane : above | plane;
  }
  return above;
}
