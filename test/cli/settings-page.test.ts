import { expect, test } from 'vitest';
import { SETTINGS } from '../../src/core/settings/setting-table.ts';
import { flagOf, SETTING_NAMES, writtenValue } from '../../src/core/settings/settings.ts';

const row = (...cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;

function settingRow(name) {
  const { argument, help, fallback, repeatable } = SETTINGS[name];
  const flag = flagOf(name);
  const usage = argument === null ? `\`${flag}\`, \`--no-${flag.slice(2)}\`` : `\`${flag} ${argument}\``;
  const shown = fallback === null || repeatable ? '' : `\`${writtenValue(name, fallback)}\``;
  return row(usage, shown, `${help}.${repeatable ? ' Repeatable.' : ''}`);
}

const tableOf = (transient) =>
  [
    row('Flag', 'Default', 'Meaning'),
    '|---|---|---|',
    ...SETTING_NAMES.filter((name) => Boolean(SETTINGS[name].transient) === transient).map(settingRow),
  ].join('\n');

const PAGE = `# Settings

<!-- Made from src/core/settings/setting-table.ts by: npx vitest run test/cli/settings-page --update -->

\`crawl\`, \`seed\` and \`work\` take every setting. Each can be given in four ways, and on the command line the first of them wins.

| Way | Example | A list |
|---|---|---|
| Flag | \`--max-depth 2\` | Repeat the flag |
| Variable | \`TREADLIGHT_MAX_DEPTH=2\` | A JSON array, or an item a line |
| \`--config FILE\`, JSON or YAML | \`maxDepth: 2\` or \`max-depth: 2\` | A list |
| Library option | \`openCrawl({ maxDepth: 2 })\` | An array |

Variables and the config file may also give \`store\`, \`schema\` and \`seeds\` (seed files or URLs), and \`TREADLIGHT_CONFIG\` names a config file.
Empty and unknown variables are ignored. An unknown key in a config file is refused, with the nearest right one.
Relative paths start at the working directory.

Durations need a unit (\`500ms\`, \`2s\`, \`1h30m\`, \`7d\`, \`2 min\`), except \`0\`. Sizes are bytes, or \`KB\`, \`MB\` and \`GB\` in powers of 1,024.

## Stored with the crawl

Resuming or joining a crawl needs none of these. A value given later replaces the stored one, a whole list too.
\`treadlight settings\` shows them, and \`treadlight settings --unset NAME\` restores a default.
Passwords and secret headers are never stored, so give them to each worker.

${tableOf(false)}

## For one command

${tableOf(true)}
`;

test('docs/reference/settings.md matches the table of settings', async () => {
  await expect(PAGE).toMatchFileSnapshot('../../docs/reference/settings.md');
});
