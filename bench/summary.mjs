function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.ceil((sorted.length - 1) / 2)]) / 2;
}

export const rounded = (value) =>
  value.toLocaleString('en', Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

function spread(values) {
  if (values.length === 0) return '';
  const [least, most] = [Math.min(...values), Math.max(...values)].map(rounded);
  return least === most ? least : `${rounded(median(values))} (${least} to ${most})`;
}

function markdownTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [rows[0], widths.map((width) => '-'.repeat(width)), ...rows.slice(1)].map(line).join('\n');
}

/** A table of medians and ranges, from each trial's name and its runs. */
export function summary(runsByName) {
  const names = [...runsByName.keys()];
  const columns = [...runsByName.values()];
  const valuesOf = (runs, label) => runs.map(({ figures }) => figures[label]).filter((value) => value !== undefined);
  const labels = new Set(columns.flat().flatMap(({ figures }) => Object.keys(figures)));
  const rows = [...labels].map((label) => [label, ...columns.map((runs) => spread(valuesOf(runs, label)))]);
  if (columns.length > 1) {
    // Each ratio is of two runs in the same round, which met the same state of the machine.
    const ours = valuesOf(columns[0], 'pages/s');
    const ratios = (runs) => valuesOf(runs, 'pages/s').map((rate, round) => ours[round] / rate);
    rows.splice(1, 0, ['first column / this', '', ...columns.slice(1).map((runs) => spread(ratios(runs)))]);
  }
  const worst = (runs) => runs.map(({ findings }) => findings).sort((a, b) => b.length - a.length)[0];
  rows.push(['referee, worst run', ...columns.map((runs) => worst(runs).join(', ') || 'no fault')]);
  return markdownTable([['median (range)', ...names], ...rows]);
}
