import type { BodyTask } from '../../feature-support/body-tasks/task.ts';
import { type Extras, type ExtrasQuery, type Findings, itemsIn, startReading } from './extras-task.ts';

/** Items repeat what they take from their page, and nested ones each other, so they can be far larger than it is. */
const maxCharacters = (bodyBytes: number): number => 4 * Math.min(bodyBytes, 1024 * 1024) + 32 * 1024;

/** Gives all of a page's items, or null if they are too large to hold at once. */
export const task: BodyTask<ExtrasQuery, Findings & { value: (Extras & { item: number })[] | null }> = {
  module: 'export/items-task',
  async run(body, query, onLimit) {
    const started = startReading(body, query.choices, onLimit);
    const items = [];
    let room = maxCharacters(body.document.bytes.length);
    for await (const item of itemsIn(body, query, started)) {
      room -= JSON.stringify(item).length;
      if (room < 0) return { ...started.findings, value: null };
      items.push(item);
    }
    return { ...started.findings, value: items };
  },
};
