import { once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { z } from '@hono/zod-openapi';
import { invalidUsage } from '../../core/errors.ts';
import type { Crawl } from '../../feature-support/crawl.ts';
import {
  gives,
  listOf,
  NO_INPUT,
  REFUSALS,
  type RouteDeps,
  routesTagged,
  takesQuery,
} from '../../feature-support/routes/describe.ts';
import { text } from '../../feature-support/routes/input.ts';
import { Problem } from '../../feature-support/routes/problems.ts';
import { Purpose, recordFilter } from '../../feature-support/routes/records.ts';
import { downloadsOf } from './formats.ts';
import type { ExportOptions } from './types.ts';

const route = routesTagged('Pages');

/** Each holds bodies in memory for as long as its reader takes. */
const MAX_DOWNLOADS = 4;

const Format = z.object({
  name: z.string(),
  fileName: z.string().describe('What its download is called'),
  takesExtras: z.boolean().describe('Whether "with" goes with it'),
});

export const formats = route('get', '/v1/export/formats', {
  operationId: 'listExportFormats',
  summary: 'The export formats that can be downloaded',
  request: NO_INPUT,
  responses: gives('Those that write one file', listOf(Format)),
});

export const download = route('get', '/v1/export', {
  operationId: 'exportPages',
  summary: 'Download records, as "export" writes them',
  request: takesQuery({
    format: text(40).default('jsonl').describe('The name of an export format'),
    ...recordFilter,
    with: text(200).optional().describe('Extras to add, such as text,markdown'),
    purpose: Purpose.optional().describe('Leave out pages whose site refuses this use'),
  }),
  responses: {
    200: {
      description: 'The file. If the export fails midway, the connection is cut',
      content: { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } },
    },
    ...REFUSALS,
  },
});

/** Resolves once there is something to send, so that an export that is refused still gets a problem as its reply. */
async function startExport(crawl: Crawl, options: Omit<ExportOptions, 'out'>, onEnd: () => void): Promise<Readable> {
  // An error may come while nothing listens. The reader of the stream still meets it.
  const out = new PassThrough().on('error', () => {});
  crawl
    .export({ ...options, out })
    .finally(onEnd)
    .then(
      () => out.end(),
      (error: Error) => out.destroy(error),
    );
  await once(out, 'readable');
  return out;
}

export function mountRoutes({ app, crawl, stopping, features }: RouteDeps): void {
  const known = downloadsOf(features);
  let running = 0;
  app.openapi(formats, (c) => c.json({ items: known }, 200));
  app.openapi(download, async (c) => {
    const query = c.req.valid('query');
    const format = known.find(({ name }) => name === query.format);
    if (!format) {
      const names = known.map(({ name }) => name).join(', ');
      throw invalidUsage(`A download's format is one of ${names}. The command "export" also writes folders.`);
    }
    if (running >= MAX_DOWNLOADS) {
      const detail = `${MAX_DOWNLOADS} downloads are under way. Ask again when one has ended.`;
      throw new Problem(503, 'busy', detail, { headers: { 'retry-after': '5' } });
    }
    running++;
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    const extras = query.with as ExportOptions['with'];
    const body = await startExport(crawl, { ...query, format: format.name, with: extras, signal }, () => running--);
    if (c.req.method === 'HEAD' || signal.aborted) body.destroy();
    const headers = {
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename="${format.fileName}"`,
    };
    return new Response(body.destroyed ? null : Readable.toWeb(body), { headers });
  });
}
