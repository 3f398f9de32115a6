/** With thousands separators. Intl would cost start-up time. */
export const number = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

export const rate = (perSecond: number): string => (perSecond < 10 ? perSecond.toFixed(1) : number(perSecond));

export function timeSpan(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  if (whole < 86_400) return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
  return `${Math.floor(whole / 86_400)}d ${Math.floor((whole % 86_400) / 3600)}h`;
}

/** An ISO time without its milliseconds. */
export const time = (iso: string | null): string => iso?.replace(/\.\d+Z$/, 'Z') ?? '';

/** Such as `failed (status 404)`. */
export function outcomePhrase(of: { outcome: string; reason: string | null; status?: number | null }): string {
  if (of.reason === 'status' && of.status) return `${of.outcome} (status ${of.status})`;
  return of.reason ? `${of.outcome} (${of.reason})` : of.outcome;
}

/** Indented lines in columns. Numbers are set to the right. */
export function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const text = (cell: string | number): string => (typeof cell === 'number' ? number(cell) : cell);
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, text(cell).length);
  }
  const pad = (cell: string | number, column: number): string =>
    text(cell)[typeof cell === 'number' ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return rows.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd());
}

/** A heading after a blank line, and its lines; nothing if there are none. `total` may exceed the lines given. */
export function section(heading: string, lines: readonly string[], total: number = lines.length): string[] {
  if (lines.length === 0) return [];
  return ['', heading, ...lines, ...(total > lines.length ? [`  and ${number(total - lines.length)} more`] : [])];
}
