import { getRandomValues } from 'node:crypto';

const SLOT_BITS = 18;
const HASH_SIZE = 4;
/** A slot is a 128-bit hash, then how the link was found: twice the depth, plus 1 for a weak link, plus 2 so that 0 means empty. */
const SLOT_SIZE = HASH_SIZE + 1;
/** A link may lie in any of this many neighbouring slots. When all are taken, one link is forgotten. */
const WAYS = 4;
const LINKS_AT_ONCE = 128;

/** The state of the hash after what links are relative to. It is random, so that no site can plan a collision. */
export type LinkContext = Int32Array;

const SECRET = getRandomValues(new Int32Array(HASH_SIZE));
/** The hashes of the links being checked, and one cell that keeps the reading ahead from being optimised away. */
const hashes = new Int32Array(LINKS_AT_ONCE * HASH_SIZE + 1);

function absorb(from: LinkContext, text: string, into: Int32Array, at: number): Int32Array {
  let a = from[0] as number;
  let b = from[1] as number;
  let c = from[2] as number;
  let d = from[3] as number;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    a = Math.imul(a ^ (a >>> 15) ^ code, 0x85ebca6b);
    b = Math.imul(b ^ (b >>> 13) ^ code, 0xc2b2ae35);
    c = Math.imul(c ^ (c >>> 16) ^ code, 0x27d4eb2f);
    d = Math.imul(d ^ (d >>> 14) ^ code, 0x9e3779b1);
  }
  into[at] = a;
  into[at + 1] = b;
  into[at + 2] = c;
  into[at + 3] = d;
  return into;
}

export const linkContext = (prefix: string): LinkContext => absorb(SECRET, prefix, new Int32Array(HASH_SIZE), 0);

const firstSlotOf = (hash: number): number => ((hashes[hash] as number) >>> (32 - SLOT_BITS)) * SLOT_SIZE;

/**
 * Links that this worker has already passed on, as they were written, so that a menu is not parsed on every page.
 * It dies with the worker's uncommitted results, so it can never hide a link that was lost.
 * It is one flat table, which gives the garbage collector nothing to do.
 */
export class LinkMemory {
  readonly #table = new Int32Array((2 ** SLOT_BITS + WAYS) * SLOT_SIZE);

  /**
   * Calls `take` for each link that is seen for the first time, nearer to a seed, or for the first time not as weak,
   * until it returns false. A link without a context is always new.
   */
  forEachNew(
    links: readonly string[],
    contextOf: (link: string) => LinkContext | null,
    { depth, weak }: { depth: number; weak: boolean },
    take: (link: string) => boolean,
  ): void {
    for (let start = 0; start < links.length; start += LINKS_AT_ONCE) {
      const some = links.slice(start, start + LINKS_AT_ONCE);
      const isHashed = some.map((link, i) => {
        const context = contextOf(link);
        return context !== null && Boolean(absorb(context, link, hashes, i * HASH_SIZE));
      });
      this.#readAhead(some.length);
      for (let i = 0; i < some.length; i++) {
        const isNew = !isHashed[i] || this.#note(i * HASH_SIZE, depth, weak);
        if (isNew && !take(some[i] as string)) return;
      }
    }
  }

  isNew(context: LinkContext, link: string, depth: number, weak: boolean): boolean {
    absorb(context, link, hashes, 0);
    return this.#note(0, depth, weak);
  }

  /** Each look-up misses the processor's cache. Made together, the misses overlap. */
  #readAhead(count: number): void {
    let any = 0;
    for (let i = 0; i < count; i++) any |= this.#table[firstSlotOf(i * HASH_SIZE) + HASH_SIZE] as number;
    hashes[LINKS_AT_ONCE * HASH_SIZE] = any;
  }

  #note(hash: number, depth: number, weak: boolean): boolean {
    const at = this.#slotOf(hash) + HASH_SIZE;
    const known = (this.#table[at] as number) - 2;
    const wasWeak = known < 0 || (known & 1) === 1;
    if (known >= 0 && known >> 1 <= depth && (weak || !wasWeak)) return false;
    this.#table[at] = (known < 0 ? depth : Math.min(depth, known >> 1)) * 2 + Number(weak && wasWeak) + 2;
    return true;
  }

  /** The slot that has this hash, or else one that is emptied for it. */
  #slotOf(hash: number): number {
    const table = this.#table;
    const first = firstSlotOf(hash);
    let at = first;
    for (let way = 0; table[at + HASH_SIZE] !== 0; at += SLOT_SIZE) {
      let same = 0;
      while (same < HASH_SIZE && table[at + same] === hashes[hash + same]) same++;
      if (same === HASH_SIZE) return at;
      if (++way < WAYS) continue;
      at = first + ((hashes[hash + 1] as number) >>> 30) * SLOT_SIZE;
      break;
    }
    for (let i = 0; i < HASH_SIZE; i++) table[at + i] = hashes[hash + i] as number;
    table[at + HASH_SIZE] = 0;
    return at;
  }
}
