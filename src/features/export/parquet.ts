import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { type Column, type ColumnType, cellOf } from './columns.ts';
import type { Emit, Encoder } from './write-parts.ts';

/** A row group is held in memory until it is full. */
const MAX_GROUP_ROWS = 20_000;
const MAX_GROUP_BYTES = 4 * 1024 * 1024;
/** At most what one column adds to one row group, in page headers and in the footer. */
const COLUMN_OVERHEAD = 200;

const TYPES: Record<ColumnType, Partial<SchemaElement>> = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  json: { type: 'BYTE_ARRAY', converted_type: 'JSON' },
  integer: { type: 'INT64' },
  boolean: { type: 'BOOLEAN' },
  time: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' },
  },
};

/** The least and greatest values of each row group stay in memory until the end, so long ones get none. */
const hasStatistics = ({ name, type }: Column): boolean =>
  type === 'text' ? ['host', 'cycle', 'outcome'].includes(name) : type !== 'json';

function typed(value: unknown, type: ColumnType): unknown {
  if (value === null) return null;
  if (type === 'integer') return BigInt(value as number);
  if (type === 'time') return new Date(value as string);
  return type === 'text' ? String(value) : value;
}

function sizeOf(value: unknown, type: ColumnType): number {
  if (value === null) return 0;
  if (type === 'json') return 8 + Buffer.byteLength(JSON.stringify(value));
  return 8 + (type === 'text' ? Buffer.byteLength(String(value)) : 0);
}

/** Typed columns, compressed with Snappy. `fields` is a struct. */
export function parquetEncoder(emit: Emit, columns: readonly Column[]): Encoder<object> {
  const leaf = ({ name, type }: Column): SchemaElement => ({ name, repetition_type: 'OPTIONAL', ...TYPES[type] });
  const plain = columns.filter(({ isField }) => !isField);
  const fields = columns.filter(({ isField }) => isField);
  const schema = [{ name: 'record', num_children: plain.length + Math.min(1, fields.length) }, ...plain.map(leaf)];
  if (fields.length > 0) {
    schema.push({ name: 'fields', repetition_type: 'OPTIONAL', num_children: fields.length }, ...fields.map(leaf));
  }
  const bytes = new ByteWriter();
  const writer = new ParquetWriter({ writer: bytes, schema, createdBy: 'treadlight' });
  let rows: object[] = [];
  let rowBytes = 0;
  let rowGroups = 0;

  const drain = (): void => {
    emit(bytes.getBytes().slice());
    bytes.index = 0;
  };
  const endGroup = (): void => {
    if (rows.length === 0) return;
    const value = (row: object, column: Column): unknown => typed(cellOf(row, column), column.type);
    const columnData = plain.map((column) => ({
      name: column.name,
      data: rows.map((row) => value(row, column)),
      statistics: hasStatistics(column),
    }));
    if (fields.length > 0) {
      const data = rows.map((row) => Object.fromEntries(fields.map((column) => [column.name, value(row, column)])));
      columnData.push({ name: 'fields', data, statistics: false });
    }
    writer.write({ columnData, rowGroupSize: rows.length });
    rows = [];
    rowBytes = 0;
    rowGroups++;
    drain();
  };
  return {
    add(record, maxBytes) {
      const size = columns.reduce((sum, column) => sum + sizeOf(cellOf(record, column), column.type), 0);
      const fits = (): boolean =>
        bytes.offset + rowBytes + size + (rowGroups + 1) * columns.length * COLUMN_OVERHEAD <= maxBytes;
      // Compressing what is waiting may make room.
      if (!fits()) endGroup();
      if (!fits()) return false;
      rows.push(record);
      rowBytes += size;
      if (rows.length >= MAX_GROUP_ROWS || rowBytes >= MAX_GROUP_BYTES) endGroup();
      return true;
    },
    finish() {
      endGroup();
      writer.finish();
      drain();
    },
  };
}
