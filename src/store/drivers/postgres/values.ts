import type pg from 'pg';
import type { ColumnType, SqlValue } from '../../database.ts';

const TYPE_IDS: Record<ColumnType, number> = { text: 25, bigint: 20, 'double precision': 701, bytea: 17, hash: 17 };
const HEADER_BYTES = 20;

/** PostgreSQL's text cannot hold a NUL. */
export const storable = (value: SqlValue | undefined): SqlValue =>
  typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\uFFFD') : (value ?? null);

/** One value, as it would arrive in an array of this type. */
export function asParameter(type: ColumnType, given: SqlValue | undefined): SqlValue {
  const value = storable(given);
  if (value === null) return null;
  if (type === 'hash') return Buffer.from(String(value), 'hex');
  return type === 'bigint' ? Math.round(Number(value)) : value;
}

function writeElement(out: Buffer, at: number, type: ColumnType, value: string | number | Buffer): number {
  if (type === 'text') return out.write(String(value), at);
  if (type === 'hash') return out.write(String(value), at, 'hex');
  if (type === 'bytea') return (value as Buffer).copy(out, at);
  if (type === 'bigint') return out.writeBigInt64BE(BigInt(Math.round(Number(value))), at) - at;
  return out.writeDoubleBE(Number(value), at) - at;
}

function sizeOf(type: ColumnType, value: SqlValue): number {
  if (value === null) return 0;
  if (type === 'text') return Buffer.byteLength(String(value));
  if (type === 'hash') return String(value).length >> 1;
  return type === 'bytea' ? (value as Buffer).length : 8;
}

/** An array in the binary wire format, which spares both sides the escaping of text and the hex of bodies. */
export function binaryArray(type: ColumnType, items: readonly (SqlValue | undefined)[]): Buffer {
  const values = items.map(storable);
  const out = Buffer.allocUnsafe(values.reduce<number>((sum, value) => sum + 4 + sizeOf(type, value), HEADER_BYTES));
  let at = 0;
  // Dimensions, whether NULLs may occur, the element type, the length and the first index.
  for (const field of [1, 1, TYPE_IDS[type], values.length, 1]) at = out.writeInt32BE(field, at);
  for (const value of values) {
    const length = value === null ? -1 : writeElement(out, at + 4, type, value);
    at = out.writeInt32BE(length, at) + Math.max(length, 0);
  }
  return out.subarray(0, at);
}

/** The rows of a result, with hashes as hex. */
export function rowsOf({ fields, rows }: pg.QueryResult): pg.QueryResult['rows'] {
  for (const { name, dataTypeID } of fields) {
    if (dataTypeID !== TYPE_IDS.hash || !/hash$/i.test(name)) continue;
    for (const row of rows) row[name] &&= row[name].toString('hex');
  }
  return rows;
}
