import type { Candidate } from '../../policy/candidate.ts';
import { fullUrl, shortUrl } from '../short-urls.ts';

/**
 * The column `links` of the inbox. In a broad crawl most links wait there until their host is leased, so a link is
 * stored as an array, without names and without its usual values. Format 1 stored whole objects, which are still read.
 */
type StoredLink = [key: string, shortUrl: string, foundOn: string | null, depth: number, rank: number, rest?: object];

const USUAL = { kind: 'page', flags: 0, weight: 1 } as const;

function toStored({ host, key, url, foundOn, depth, rank, ...others }: Candidate): StoredLink {
  const link: StoredLink = [key, shortUrl(url, host), foundOn, depth, rank];
  const rest = Object.entries(others).filter(([name, value]) => value !== USUAL[name as keyof typeof USUAL]);
  if (rest.length > 0) link[5] = Object.fromEntries(rest);
  return link;
}

export const encodeLinks = (links: readonly Candidate[]): string => JSON.stringify(links.map(toStored));

export function decodeLinks(host: string, links: string | null): Candidate[] {
  return (JSON.parse(links ?? '[]') as (StoredLink | Candidate)[]).map((link) => {
    if (!Array.isArray(link)) return link;
    const [key, url, foundOn, depth, rank, rest] = link;
    const { kind, flags, weight } = USUAL;
    return { host, key, url: fullUrl(url, host), kind, depth, foundOn, flags, weight, rank, ...rest };
  });
}
