import { randomBytes } from 'node:crypto';
import { invalidUsage } from '../core/errors.ts';

const PART_CHARACTERS = 20_000;
const MAX_KEPT_CHARACTERS = 50_000_000;

export interface Part {
  text: string;
  /** Says which part it is, and how to get the next. Null for an answer that is whole. */
  note: string | null;
}

/** Ends a part between paragraphs if it can, else between lines or words, and never inside a character. */
function endOfPart(text: string, start: number): number {
  const limit = start + PART_CHARACTERS;
  if (text.length <= limit) return text.length;
  const from = limit - PART_CHARACTERS / 2;
  const tail = text.slice(from, limit);
  const gap = ['\n\n', '\n', ' '].find((each) => tail.includes(each));
  if (gap) return from + tail.lastIndexOf(gap) + gap.length;
  return (text.codePointAt(limit - 1) ?? 0) > 0xffff ? limit - 1 : limit;
}

/** Keeps the latest long answers, so that their later parts cost no request and belong to the same version. */
export class LongAnswers {
  readonly #answers = new Map<string, string[]>();

  first(text: string): Part {
    if (text.length <= PART_CHARACTERS) return { text, note: null };
    const parts: string[] = [];
    for (let start = 0, end = 0; start < text.length; start = end) {
      end = endOfPart(text, start);
      parts.push(text.slice(start, end));
    }
    const id = randomBytes(4).toString('hex');
    this.#answers.set(id, parts);
    let kept = [...this.#answers.values()].reduce((sum, each) => sum + each.length, 0);
    for (const [oldest, { length }] of this.#answers) {
      if (oldest === id || kept * PART_CHARACTERS <= MAX_KEPT_CHARACTERS) break;
      this.#answers.delete(oldest);
      kept -= length;
    }
    return this.at(`${id}-1`);
  }

  at(cursor: string): Part {
    const [, id = '', digits] = /^(\w+)-(\d+)$/.exec(cursor) ?? [];
    const [parts, number] = [this.#answers.get(id), Number(digits)];
    const text = parts?.[number - 1];
    if (!parts || text === undefined)
      throw invalidUsage('That cursor is unknown or has expired. Call again without it.');
    const next = `For the next, repeat this call with "cursor": "${id}-${number + 1}".`;
    return { text, note: `Part ${number} of ${parts.length}. ${number < parts.length ? next : 'It is the last.'}` };
  }
}
