import { storableText } from '../../model/text.ts';
import { oneLine } from './tree.ts';

const MAX_LABEL_LENGTH = 1000;

/** A copy, since a substring keeps its whole page in memory. */
export const detached = (text: string): string => Buffer.from(text).toString();

/** Anchor text, alt text or a caption, gathered in pieces up to a limit. */
export class Label {
  private gathered = '';
  private finished: string | undefined;

  constructor(text: string = '') {
    this.add(text);
  }

  add(text: string): void {
    if (this.gathered.length < 2 * MAX_LABEL_LENGTH) this.gathered += text.replace(/\s+/g, ' ');
  }

  /** One storable line. */
  finish(): string {
    this.finished ??= detached(storableText(oneLine(this.gathered), MAX_LABEL_LENGTH));
    return this.finished;
  }
}
