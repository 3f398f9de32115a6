import { Readable } from 'node:stream';
import { TreadlightError } from '../../../core/errors.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import type { ParsedUrl } from '../../../url/parse-url.ts';
import { pageParserOf } from '../../../url/routes.ts';
import { filterUrls, rowsOf } from '../../inspect/index.ts';
import type { SeedReport } from '../types.ts';
import { readSeeds } from './seed-file.ts';
import type { SeedLine } from './seed-text.ts';
import { addSeedLines } from './seeding.ts';

type Entry = SeedReport['lines'][number];
type NumberedSeed = SeedLine & { line: number };

const MAX_LINES = 1000;
/** Of the rules for links, these hold for seeds too. */
const BINDS_SEEDS = ['blocked', 'robots', 'address'];

async function readText(text: string): Promise<{ seeds: NumberedSeed[]; faults: Entry[]; notes: string[] }> {
  const [seeds, faults, notes]: [NumberedSeed[], Entry[], string[]] = [[], [], []];
  const reader = readSeeds(Readable.from([Buffer.from(text)]), {
    name: 'The text',
    warn: (note) => notes.push(note),
    onSeed: (line, seed) => seeds.push({ ...seed, line }),
    onFault: (line, detail) => faults.push({ line, url: null, result: 'fault', detail }),
  });
  for await (const _ of reader) if (seeds.length + faults.length > MAX_LINES) break;
  if (seeds.length + faults.length <= MAX_LINES) return { seeds, faults, notes };
  throw new TreadlightError(
    'invalid-seeds',
    `The text lists over ${MAX_LINES} URLs, so none was added. Add it in parts.`,
  );
}

export async function seedFromText(context: CrawlContext, text: string): Promise<SeedReport> {
  const { seeds, faults, notes } = await readText(text);
  if (seeds.length === 0) return { added: 0, lines: faults, notes };
  const parse = pageParserOf(await context.settings());
  const targets = seeds.map(({ url }) => parse(url) as ParsedUrl);
  const before = (await context.exists()) ? await rowsOf(await context.database(), targets) : [];
  await addSeedLines(context, seeds);
  const after = await rowsOf(await context.database(), targets);
  const verdicts = await filterUrls(
    context,
    targets.map(({ url }) => url),
  );
  const firstLines = new Map<string, number>();
  const entries = seeds.map(({ line }, i): Entry => {
    const [{ url, key }, row, verdict] = [targets[i] as ParsedUrl, after[i], verdicts[i]];
    const first = firstLines.get(key);
    if (first !== undefined) return { line, url, result: 'repeat', detail: `the same as line ${first}` };
    firstLines.set(key, line);
    const rule = BINDS_SEEDS.includes(verdict?.reason ?? '') ? verdict : row?.reason === 'excluded' ? row : null;
    if (rule) return { line, url, result: 'skipped', detail: rule.detail };
    return { line, url, result: before[i]?.seed ? 'known' : 'added', detail: null };
  });
  const added = entries.filter(({ result }) => result === 'added').length;
  return { added, lines: [...entries, ...faults].sort((a, b) => a.line - b.line), notes };
}
