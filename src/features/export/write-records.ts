import type { Column } from './columns.ts';
import { csvEncoder } from './csv.ts';
import type { Destination } from './destination.ts';
import { escapedJson } from './escaped-json.ts';
import { type Emit, type Encoder, sequenceEncoder, type Written, writeParts } from './write-parts.ts';

export type RecordFormat = 'jsonl' | 'csv' | 'parquet';

const jsonlEncoder = (emit: Emit): Encoder<object> => sequenceEncoder(emit, '', (record) => `${escapedJson(record)}\n`);

/** Streams records in bounded memory. JSON Lines holds each record as it is; the other formats hold `columns`. */
export async function writeRecords(
  records: AsyncIterable<object> | Iterable<object>,
  { format, columns }: { format: RecordFormat; columns: readonly Column[] },
  destination: Destination,
): Promise<Written> {
  const newEncoder: (emit: Emit, columns: readonly Column[]) => Encoder<object> =
    format === 'parquet' ? (await import('./parquet.ts')).parquetEncoder : format === 'csv' ? csvEncoder : jsonlEncoder;
  return writeParts(records, (emit) => newEncoder(emit, columns), destination);
}
