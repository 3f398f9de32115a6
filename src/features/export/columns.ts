import { invalidUsage } from '../../core/errors.ts';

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
  author: 'text',
  publishedAt: 'text',
} as const;

export type Extra = keyof typeof EXTRA_COLUMNS;

/** With `--each`: the match's place on its page, from 1. */
export const ITEM_COLUMN: Column = { name: 'item', type: 'integer' };

export const extraNamed = (name: string): Extra | undefined =>
  (Object.keys(EXTRA_COLUMNS) as Extra[]).find((extra) => extra.toLowerCase() === name.toLowerCase());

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

const asText = (value: unknown): string | null =>
  value === null || typeof value === 'string' ? value : JSON.stringify(value);

/** A field wins over a record's member of the same name, since the user made it for this export. */
function chosenColumn(name: string, available: readonly Column[]): Column & { read(record: object): unknown } {
  const column =
    available.find((each) => each.isField && (name === each.name || name === `fields.${each.name}`)) ??
    available.find((each) => !each.isField && each.name.toLowerCase() === name.toLowerCase());
  if (column)
    return { name: column.isField ? name : column.name, type: column.type, read: (record) => cellOf(record, column) };
  if (/^data(?:\.[^.]+)+$/.test(name)) {
    return { name, type: 'text', read: (record) => asText(name.split('.').reduce<unknown>(member, record) ?? null) };
  }
  const known = new Set([...available.map((each) => each.name), ...Object.keys(EXTRA_COLUMNS), 'data.NAME']);
  throw invalidUsage(`--columns takes ${[...known].join(', ')}, not ${JSON.stringify(name)}.`);
}

/** The named columns, and the function that makes a flat row of them from a record. */
export function chooseColumns(
  names: readonly string[],
  available: readonly Column[],
): { columns: Column[]; rowOf(record: object): object } {
  if (names.length === 0) throw invalidUsage('--columns is empty. Name some, such as url,title.');
  const columns = names.map((name) => chosenColumn(name, available));
  const repeated = columns.find(({ name }, index) => columns.findIndex((each) => each.name === name) !== index);
  if (repeated) throw invalidUsage(`--columns has ${repeated.name} twice. Remove one.`);
  return { columns, rowOf: (record) => Object.fromEntries(columns.map(({ name, read }) => [name, read(record)])) };
}
