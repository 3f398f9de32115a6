import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { codeOf, messageOf } from '../core/errors.ts';
import type { Purpose } from '../core/purposes.ts';
import { Semaphore } from '../core/semaphore.ts';
import { maskPasswords } from '../core/settings/secrets.ts';
import { VERSION } from '../core/version.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import { LongAnswers } from './long-answers.ts';
import { type Answer, TOOLS, type Tool } from './tools.ts';

/** Each holds whole pages in memory. */
const MAX_FETCHING_CALLS = 8;
const NO_STORE = 'Nothing has been crawled yet. The tool "crawl_site" stores pages.';

const cursor = z.string().max(100).optional().describe('From a long answer, to get its next part');

const resultOf = ({ text, notes = [], isError }: Answer): CallToolResult => ({
  content: [text, ...notes].map((each) => ({ type: 'text', text: each })),
  ...(isError && { isError }),
});

/** Serves the tools on standard input and output, until the input ends and every call is answered, or `stop` aborts. */
export async function serveMcp(crawl: Crawl, purpose: Purpose | null, stop: AbortSignal): Promise<void> {
  const server = new McpServer({ name: 'treadlight', version: VERSION });
  const longAnswers = new LongAnswers();
  const slots = new Semaphore(MAX_FETCHING_CALLS);
  const calls = new Set<Promise<unknown>>();

  async function answer(
    tool: Tool,
    { cursor, ...input }: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<Answer> {
    const isNew = typeof cursor !== 'string';
    const needsSlot = isNew && tool.fetches;
    if (needsSlot) await slots.take();
    try {
      const whole = isNew ? await tool.run(crawl, input, { signal, purpose }) : { text: '' };
      const { text, note } = isNew ? longAnswers.first(whole.text) : longAnswers.at(cursor);
      return { ...whole, text, notes: [...(whole.notes ?? []), ...(note ? [note] : [])] };
    } catch (error) {
      if (codeOf(error) === 'store-missing') return { text: NO_STORE };
      return { text: maskPasswords(messageOf(error)), isError: true };
    } finally {
      if (needsSlot) slots.give();
    }
  }

  for (const [name, tool] of Object.entries(TOOLS)) {
    const { description, input, fetches = false, stores = false } = tool;
    const inputSchema = z.strictObject({ ...input, cursor });
    const annotations = { readOnlyHint: !stores, destructiveHint: false, openWorldHint: fetches };
    server.registerTool(name, { description, inputSchema, annotations }, async (given, { signal }) => {
      const call = answer(tool, given, AbortSignal.any([signal, stop]));
      calls.add(call);
      return resultOf(await call.finally(() => calls.delete(call)));
    });
  }

  const closed = new Promise<void>((resolve) => {
    server.server.onclose = resolve;
  });
  const inputEnded = once(process.stdin, 'end', { signal: stop }).catch(() => {});
  await server.connect(new StdioServerTransport());
  await Promise.race([inputEnded, closed]);
  // A call that has been read starts a few ticks later, and its answer is written a few ticks after it ends.
  await new Promise(setImmediate);
  await Promise.all(calls);
  await new Promise(setImmediate);
  await server.close();
}
