export type ColumnType = 'text' | 'integer' | 'boolean' | 'time' | 'json';

export interface Column {
  name: string;
  type: ColumnType;
  /** Whether it is a member of the record's `fields`. */
  isField?: boolean;
}

const RECORD_COLUMNS: Record<string, ColumnType> = {
  url: 'text',
  host: 'text',
  depth: 'integer',
  foundOn: 'text',
  seed: 'boolean',
  cycle: 'text',
  outcome: 'text',
  reason: 'text',
  status: 'integer',
  attempts: 'integer',
  fetchedAt: 'time',
  redirectTo: 'text',
  finalUrl: 'text',
  hasContent: 'boolean',
  changedAt: 'time',
  contentType: 'text',
  charset: 'text',
  size: 'integer',
  title: 'text',
  description: 'text',
  language: 'text',
  canonical: 'text',
  contentHash: 'text',
  duplicateOf: 'text',
  data: 'json',
  rendered: 'boolean',
  optOuts: 'json',
};

const EXTRA_COLUMNS = {
  text: 'text',
  html: 'text',
  markdown: 'text',
  links: 'json',
  headers: 'json',
  jsonld: 'json',
} as const;

export type Extra = keyof typeof EXTRA_COLUMNS;

/** A record's own columns, then the extras, then the members of its `fields`. */
export function recordColumns(extras: readonly Extra[] = [], fieldNames: readonly string[] = []): Column[] {
  return [
    ...Object.entries(RECORD_COLUMNS).map(([name, type]) => ({ name, type })),
    ...extras.map((name) => ({ name, type: EXTRA_COLUMNS[name] })),
    ...fieldNames.map((name): Column => ({ name, type: 'text', isField: true })),
  ];
}

const member = (holder: unknown, name: string): unknown =>
  typeof holder === 'object' && holder !== null && Object.hasOwn(holder, name) ? Reflect.get(holder, name) : null;

/** The column's value in a record, or null. */
export function cellOf(record: object, { name, isField }: Column): unknown {
  return member(isField ? member(record, 'fields') : record, name) ?? null;
}
