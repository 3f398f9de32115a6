// Combines what a site's files and one reply say. A purpose is refused when any of the four protocols refuses it.
import { AI_PURPOSES, hasPurpose, PURPOSES, type Purpose, type PurposeSet, setOf } from '../../core/purposes.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { firstMatch, type UsageRule } from '../robots/robots.ts';
import { isMetaSignal, META, type PageSignal, TDM_RESERVATION } from './page-signals.ts';
import { TDM_FILE_PATH, type TdmRule } from './tdm-file.ts';

/** What an origin says in its robots.txt and its tdmrep.json. */
export interface SiteSignals {
  usage?: readonly (readonly UsageRule[])[] | undefined;
  tdm?: readonly TdmRule[] | undefined;
}

export interface Refusal {
  refused: PurposeSet;
  /** The line that says so, and where it stands. */
  source: string;
}

type Address = Pick<ParsedUrl, 'origin' | 'path'>;

const ALL_PURPOSES = PURPOSES.reduce((set, purpose) => set | setOf(purpose), 0);

const tooCostly = (file: string, refused: PurposeSet): Refusal[] => [
  { refused, source: `${file}: too many wildcard rules for a URL this long` },
];

/** For each of the two fields the longest matching path decides, and its lines add up. */
export function robotsRefusals(usage: SiteSignals['usage'], { origin, path }: Address): Refusal[] {
  return (usage ?? []).flatMap((rules) => {
    const first = firstMatch(rules, path);
    if (first === 'too-costly') return tooCostly(`${origin}/robots.txt`, ALL_PURPOSES);
    return rules
      .filter(([pattern, refused]) => pattern === first?.[0] && refused !== 0)
      .map(([, refused, line, written]) => ({ refused, source: `${origin}/robots.txt line ${line}: ${written}` }));
  });
}

/** Whether robots.txt leaves no path for which it does not refuse a purpose. */
export const refusesEveryPath = (usage: SiteSignals['usage'], purpose: Purpose): boolean =>
  (usage ?? []).some(
    (rules) =>
      rules.some(([pattern]) => /^\/?\*?$/.test(pattern)) && rules.every(([, refused]) => hasPurpose(refused, purpose)),
  );

function fileRefusals(rules: SiteSignals['tdm'], { origin, path }: Address): Refusal[] {
  const rule = rules && firstMatch(rules, path);
  if (rule === 'too-costly') return tooCostly(`${origin}${TDM_FILE_PATH}`, AI_PURPOSES);
  if (!rule?.[1]) return [];
  const written = `"location": ${JSON.stringify(rule[3])}, "${TDM_RESERVATION}": 1`;
  return [{ refused: rule[1], source: `${origin}${TDM_FILE_PATH} rule ${rule[2]}: ${written}` }];
}

function refusalOf(signal: PageSignal): Refusal {
  const [name, value, refused] = signal;
  const source = isMetaSignal(signal)
    ? `its tag <meta name="${name.slice(META.length)}" content="${value}">`
    : `its header ${name.replace(/^tdm|\b[a-z]/g, (start) => start.toUpperCase())}: ${value}`;
  return { refused, source };
}

export function refusalsOf(site: SiteSignals, url: Address, signals: readonly PageSignal[]): Refusal[] {
  // In TDMRep a meta tag supersedes the header, and either supersedes the file.
  const named = (wanted: string): PageSignal | undefined => signals.find(([name]) => name === wanted);
  const reservation = named(META + TDM_RESERVATION) ?? named(TDM_RESERVATION);
  const counts = (signal: PageSignal): boolean =>
    signal[2] !== 0 && (signal === reservation || !signal[0].endsWith(TDM_RESERVATION));
  return [
    ...robotsRefusals(site.usage, url),
    ...(reservation ? [] : fileRefusals(site.tdm, url)),
    ...signals.filter(counts).map(refusalOf),
  ];
}

export const refusedBy = (refusals: readonly Refusal[]): PurposeSet =>
  refusals.reduce((set, { refused }) => set | refused, 0);
