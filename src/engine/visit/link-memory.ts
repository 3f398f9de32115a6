import { getRandomValues } from 'node:crypto';

const SLOTS = 2 ** 19;
/** A slot is a 128-bit hash, then the standing: twice the depth, plus 1 for a weak link, plus 2 so that 0 means empty. */
const SLOT_SIZE = 5;
/** A link may lie in any of this many neighbouring slots. When all are taken, one link is forgotten. */
const WAYS = 4;

/** The state of the hash after what links are relative to. It is random, so that no site can plan a collision. */
export type LinkContext = Int32Array;

const SECRET = getRandomValues(new Int32Array(4));
const scratch = new Int32Array(4);

function absorb(from: LinkContext, text: string, into: Int32Array): Int32Array {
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
  into[0] = a;
  into[1] = b;
  into[2] = c;
  into[3] = d;
  return into;
}

export const linkContext = (prefix: string): LinkContext => absorb(SECRET, prefix, new Int32Array(4));

/**
 * Links that this worker has already passed on, as they were written, so that a menu is not parsed on every page.
 * It dies with the worker's uncommitted results, so it can never hide a link that was lost.
 * One flat table keeps a look-up to one cache miss, and gives the garbage collector nothing to do.
 */
export class LinkMemory {
  readonly #table = new Int32Array((SLOTS + WAYS) * SLOT_SIZE);

  /** Whether this sighting is the first, is nearer to a seed, or is the first that is not weak. */
  isNews(context: LinkContext, link: string, depth: number, weak: boolean): boolean {
    const at = this.#slotOf(absorb(context, link, scratch)) + 4;
    const known = (this.#table[at] as number) - 2;
    const wasWeak = known < 0 || (known & 1) === 1;
    if (known >= 0 && known >> 1 <= depth && (weak || !wasWeak)) return false;
    this.#table[at] = (known < 0 ? depth : Math.min(depth, known >> 1)) * 2 + Number(weak && wasWeak) + 2;
    return true;
  }

  /** The slot that has this hash, or else one that is emptied for it. */
  #slotOf(hash: Int32Array): number {
    const table = this.#table;
    const first = ((hash[0] as number) >>> 13) * SLOT_SIZE;
    let at = first;
    for (let way = 0; table[at + 4] !== 0; at += SLOT_SIZE) {
      if (table[at] === hash[0] && table[at + 1] === hash[1] && table[at + 2] === hash[2] && table[at + 3] === hash[3])
        return at;
      if (++way < WAYS) continue;
      at = first + ((hash[1] as number) >>> 30) * SLOT_SIZE;
      break;
    }
    table.set(hash, at);
    table[at + 4] = 0;
    return at;
  }
}
