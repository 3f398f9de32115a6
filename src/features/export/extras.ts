import { mayHaveText, mediaTypeOf } from '../../core/content-type.ts';
import { invalidUsage } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { decode, type RunTask, runInThisThread, type StoredBody } from '../../feature-support/body-tasks/task.ts';
import { parseField } from '../../parse/dom/fields.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { checkSelector } from '../../parse/dom/select.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import { type BodySource, readResponse, withBody } from '../../store/read/bodies.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { type Extra, extraNamed } from './columns.ts';
import {
  EXTRAS,
  type Extras,
  task as extrasTask,
  type Findings,
  itemsIn,
  type MarkdownChoices,
  noExtras,
  type Reading,
  startReading,
} from './extras-task.ts';
import { task as itemsTask } from './items-task.ts';

export type { Extras };

export interface ExtraOptions {
  /** What to add to each record from its stored body. */
  with?: Extra | readonly Extra[];
  /** `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`. The values go in the record's `fields`. */
  field?: string | readonly string[];
  /** A CSS selector for the main content, for Markdown. */
  content?: string;
  /** CSS selectors for the elements to leave out of Markdown. */
  omit?: string | readonly string[];
  /** With `false`, Markdown has a link as its text alone, and an image as its `alt` text. */
  linkTargets?: boolean;
}

export interface ExtrasReader {
  names: Extra[];
  fieldNames: string[];
  add<T extends CrawlRecord>(record: T, run?: RunTask): Promise<T & Extras>;
  /** Reads the record's body, and gives a record for each match of `each` in it. */
  items(record: CrawlRecord, run: RunTask): Promise<AsyncIterable<CrawlRecord & Extras & { item: number }>>;
  /** For another use of a record's Markdown: its body, if it has one, and the options with which to read that. */
  open(record: CrawlRecord): Promise<{ bytes: Buffer | null; reading: Reading }>;
  /** For a task of another feature that reads Markdown. Null if the record has no body. */
  read<Value>(
    record: CrawlRecord,
    work: (body: StoredBody, choices: MarkdownChoices, onLimit: OnLimit) => Promise<Findings & { value: Value }>,
  ): Promise<Value | null>;
  /** Gives a warning for each selector that has matched none of the pages so far. */
  warnOfUnmatched(): void;
}

export const NO_TEXT = 'it is left out, since no text can be read from a body of its type';

function checkedExtra(name: string): Extra {
  const extra = extraNamed(name);
  if (extra) return extra;
  const known = Object.keys(EXTRAS).join(', ');
  const hint = /^chunk/i.test(name) ? ' For chunks, use "export --format chunks" or "feed --with chunks".' : '';
  throw invalidUsage(`--with takes ${known}, not ${JSON.stringify(name)}.${hint}`);
}

async function storedBodyOf(bodies: BodySource, record: CrawlRecord): Promise<StoredBody | null> {
  const { contentHash, contentType, charset } = record;
  if (!contentHash) return null;
  if (mayHaveText(mediaTypeOf(contentType))) {
    return { response: await readResponse(bodies, contentHash), contentType, charset };
  }
  // It may be a large video, of which only the headers can be wanted.
  const { head, body } = await withBody(bodies, contentHash, (store, location) => store.openBody(location));
  body.destroy();
  return { response: { ...head, wire: Buffer.alloc(0) }, contentType, charset: null };
}

/** Checks the options, and gives the function that adds them to a record. It reads each body once. */
export function extrasReader(
  bodies: BodySource,
  options: ExtraOptions & { each?: string },
  makesMarkdown = false,
): ExtrasReader {
  const { content, each, linkTargets } = options;
  const names = [...new Set(itemsOf(options.with).map(checkedExtra))];
  const fields = [options.field ?? []].flat().map(parseField);
  const fieldNames = fields.map(({ name }) => name);
  const repeated = fieldNames.find((name, index) => fieldNames.indexOf(name) !== index);
  if (repeated) throw invalidUsage(`--field ${repeated} is given twice. Rename one.`);
  const omitted = [options.omit ?? []].flat();
  for (const selector of [content, each, ...omitted]) if (selector !== undefined) checkSelector(selector);
  const omit = omitted.join(', ') || undefined;
  const markdownFlag = content ? '--content' : omit ? '--omit' : linkTargets === false && '--no-link-targets';
  if (markdownFlag && !makesMarkdown && !names.includes('markdown')) {
    throw invalidUsage(`${markdownFlag} needs --format markdown or --with markdown.`);
  }
  const unmatched = new Map(fields.map(({ name, selector }) => [`--field ${name}`, selector]));
  for (const [flag, selector] of Object.entries({ '--each': each, '--content': content, '--omit': omit })) {
    if (selector !== undefined) unmatched.set(flag, selector);
  }
  const limitsOf = limitNotices(bodies.notify);
  const choices = { selector: content, omit, linkTargets };
  const queryOf = ({ url }: CrawlRecord) => ({ url, names, fields, choices, each });
  let sawHtml = false;
  function note({ isHtml, matched }: Findings): void {
    sawHtml ||= isHtml;
    for (const flag of matched) unmatched.delete(flag);
  }

  const read: ExtrasReader['read'] = async (record, work) => {
    const body = await storedBodyOf(bodies, record);
    if (!body) return null;
    const output = await work(body, choices, limitsOf(record.url));
    note(output);
    return output.value;
  };

  /** For a page whose items are too large to hold at once. */
  async function* itemsOneByOne(record: CrawlRecord, stored: StoredBody) {
    const body = decode(stored);
    const started = startReading(body, choices, limitsOf(record.url));
    yield* itemsIn(body, queryOf(record), started);
    note(started.findings);
  }

  return {
    names,
    fieldNames,
    warnOfUnmatched() {
      // Without items, the other selectors were never tried.
      const flags = unmatched.has('--each') ? ['--each'] : [...unmatched.keys()];
      for (const flag of sawHtml ? flags : []) {
        const message = `${flag} matched nothing on any page. Check the selector ${JSON.stringify(unmatched.get(flag))}.`;
        bodies.notify?.({ level: 'warning', code: 'selector-unmatched', message });
      }
    },
    read,
    async open(record) {
      const stored = await storedBodyOf(bodies, record);
      const reading = { ...choices, onLimit: limitsOf(record.url) };
      return { bytes: stored && decode(stored).document.bytes, reading };
    },
    async items(record, run) {
      const items = await read(record, async (body, _, onLimit) => {
        const output = await run(itemsTask, body, queryOf(record), onLimit);
        return { ...output, value: output.value ?? itemsOneByOne(record, body) };
      });
      return (async function* () {
        for await (const item of items ?? []) yield { ...record, ...item };
      })();
    },
    async add(record, run = runInThisThread) {
      if (names.length + fields.length === 0) return record;
      const extras = await read(record, (body, _, onLimit) => run(extrasTask, body, queryOf(record), onLimit));
      return { ...record, ...(extras ?? noExtras(names, fields)) };
    },
  };
}
