import { Command } from 'commander';
import { expect, test } from 'vitest';
import { register } from '../../../src/features/export/command.ts';
import { runExport } from '../../../src/features/export/formats.ts';

const write = async (_, { out }) => ({ records: 1, files: [out], cutShort: false });
const features = [{ exportFormats: [{ name: 'sitemap', output: 'text', extension: /\.xml$/, takes: [], write }] }];

test("a feature's format is chosen by its name or its extension, and refuses other options", async () => {
  const summary = { format: 'sitemap', records: 1, files: ['a.xml'], cutShort: false };
  expect(await runExport({ features }, { format: 'SITEMAP', out: 'a.xml' })).toEqual(summary);
  expect(await runExport({ features }, { out: 'a.xml' })).toEqual(summary);
  await expect(runExport({ features }, { out: 'a.xml', prune: true })).rejects.toThrow(
    '--prune does not go with --format sitemap. It is for markdown.',
  );
  await expect(runExport({ features: [] }, { out: 'a.xml' })).rejects.toThrow('There is no export to .xml files.');
});

test("the help lists a feature's format after the built-in ones", () => {
  const program = new Command();
  register(program, features);
  const help = program.commands[0].configureHelp({ helpWidth: 200 }).helpInformation();
  expect(help).toContain('jsonl, csv, parquet, warc, markdown, sitemap (default');
});
