import type { Writable } from 'node:stream';
import { type Column, streamDestination, writeRecords } from '../export/index.ts';
import type { PageLink } from './links.ts';

// biome-ignore format: a table
const COLUMNS: Record<keyof PageLink, Column['type']> = {
  from: 'text', to: 'text', text: 'text', kind: 'text', outcome: 'text', reason: 'text', status: 'integer',
  finalUrl: 'text', broken: 'boolean', anchor: 'text', anchorFound: 'boolean',
};

export async function writeCsv(links: AsyncIterable<PageLink>, anchors: boolean, out: Writable): Promise<void> {
  const all = Object.entries(COLUMNS).map(([name, type]): Column => ({ name, type }));
  const columns = all.filter(({ name }) => anchors || !name.startsWith('anchor'));
  await writeRecords(links, { format: 'csv', columns }, streamDestination(out));
}
