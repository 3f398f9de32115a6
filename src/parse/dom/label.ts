import { storableText } from '../../core/text.ts';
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
    if (this.gathered.length >= 2 * MAX_LABEL_LENGTH) return;
    const spaced = text.replace(/\s+/g, ' ');
    this.gathered += this.gathered.endsWith(' ') ? spaced.trimStart() : spaced;
  }

  /** One storable line. An ellipsis marks a cut. */
  finish(): string {
    if (this.finished === undefined) {
      const line = oneLine(this.gathered);
      const isCut = line.length > MAX_LABEL_LENGTH;
      this.finished = detached(isCut ? `${storableText(line, MAX_LABEL_LENGTH - 1)}…` : storableText(line));
    }
    return this.finished;
  }
}
