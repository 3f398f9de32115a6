import { detached, storableText } from '../../core/text.ts';
import { oneLine } from './tree.ts';

const MAX_LABEL_LENGTH = 1000;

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

  /** One storable line. An ellipsis marks truncation. */
  finish(): string {
    if (this.finished === undefined) {
      const line = oneLine(this.gathered);
      const isTruncated = line.length > MAX_LABEL_LENGTH;
      this.finished = detached(isTruncated ? `${storableText(line, MAX_LABEL_LENGTH - 1)}…` : storableText(line));
    }
    return this.finished;
  }
}
