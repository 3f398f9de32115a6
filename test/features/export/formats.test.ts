import { Command } from 'commander';
import { expect, test } from 'vitest';
import { register } from '../../../src/features/export/command.ts';
import { runExport } from '../../../src/features/export/formats.ts';

const write = async (_, { out }) => ({ records: 1, files: [out], cutShort: false });
const features = [{ exportFormats: [{ name: 'table', output: 'text', extension: /\.xlsx$/, takes: [], write }] }];

test("a feature's format is chosen by its name or its extension, and refuses other options", async () => {
  const summary = { format: 'table', records: 1, files: ['a.xlsx'], cutShort: false };
  expect(await runExport({ features }, { format: 'TABLE', out: 'a.xlsx' })).toEqual(summary);
  expect(await runExport({ features }, { out: 'a.xlsx' })).toEqual(summary);
  await expect(runExport({ features }, { out: 'a.xlsx', prune: true })).rejects.toThrow(
    '--prune does not go with --format table. It is for markdown.',
  );
  await expect(runExport({ features: [] }, { out: 'a.xlsx' })).rejects.toThrow('There is no export to .xlsx files.');
});

test("the help lists a feature's format after the built-in ones", () => {
  const program = new Command();
  register(program, features);
  const help = program.commands[0].configureHelp({ helpWidth: 200 }).helpInformation();
  expect(help).toContain('jsonl, csv, parquet, warc, markdown, sitemap, table (default');
});
