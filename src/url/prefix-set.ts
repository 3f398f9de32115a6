import { step } from './hash.ts';

const LOW_SEED = 0x811c9dc5;
const HIGH_SEED = 0x2545f491;

const stepHigh = (state: number, code: number): number => step(state, code, 0xc2b2ae35);

/**
 * A set of strings that keeps a 64-bit hash of each in place of its text: at most 22 bytes a member.
 * A lookup reads its text once, however many members there are.
 */
export class PrefixSet {
  /** Pairs of hash halves, with open addressing. A stored high half is odd, so 0 marks a free slot. */
  #slots = new Int32Array(32);
  readonly #hasLength: boolean[] = [];
  #size = 0;

  get size(): number {
    return this.#size;
  }

  add(text: string): void {
    let low = LOW_SEED | 0;
    let high = HIGH_SEED;
    for (let i = 0; i < text.length; i++) {
      low = step(low, text.charCodeAt(i));
      high = stepHigh(high, text.charCodeAt(i));
    }
    if (!this.#insert(low, high | 1)) return;
    this.#hasLength[text.length] = true;
    if (++this.#size > (this.#slots.length / 2) * 0.75) this.#grow();
  }

  /** The shortest member that `text` starts with. */
  prefixOf(text: string): string | null {
    let low = LOW_SEED | 0;
    let high = HIGH_SEED;
    const end = Math.min(text.length, this.#hasLength.length);
    for (let i = 0; i < end; i++) {
      low = step(low, text.charCodeAt(i));
      high = stepHigh(high, text.charCodeAt(i));
      if (this.#hasLength[i + 1] && this.#slots[this.#slotOf(low, high | 1) + 1]) return text.slice(0, i + 1);
    }
    return null;
  }

  /** Where this hash is, or else where it belongs. */
  #slotOf(low: number, high: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = (low << 1) & mask;
    while (slots[slot + 1] && (slots[slot] !== low || slots[slot + 1] !== high)) slot = (slot + 2) & mask;
    return slot;
  }

  #insert(low: number, high: number): boolean {
    const slot = this.#slotOf(low, high);
    if (this.#slots[slot + 1]) return false;
    this.#slots[slot] = low;
    this.#slots[slot + 1] = high;
    return true;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let slot = 0; slot < old.length; slot += 2) {
      const high = old[slot + 1];
      if (high) this.#insert(old[slot] ?? 0, high);
    }
  }
}
