// The caller fills these tables: see src/parse/html/name-table.ts.
import { MAX_NAME_IDS, SYMBOL_BITS } from '../src/parse/html/layout';

export const SYMBOLS = memory.data(256);
export const TRIE = memory.data((MAX_NAME_IDS << SYMBOL_BITS) * 2);
export const TRAITS = memory.data(MAX_NAME_IDS * 2);
export const SLOTS = memory.data(MAX_NAME_IDS);

/** The id of the name `id` with one more byte. */
export function extendName(id: i32, byte: i32): i32 {
  return load<u16>(((id << SYMBOL_BITS) | load<u8>(byte, SYMBOLS)) << 1, TRIE);
}

export function traitsOf(id: i32): i32 {
  return load<u16>(id << 1, TRAITS);
}

/** The slot of an attribute's value. All unknown attributes share slot 0. */
export function slotOf(id: i32): i32 {
  return load<u8>(id, SLOTS);
}
