import { storableText } from '../../model/text.ts';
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
    if (this.gathered.length < 2 * MAX_LABEL_LENGTH) this.gathered += text.replace(/\s+/g, ' ');
  }

  /** One storable line, copied so that it does not keep the page in memory. */
  finish(): string {
    this.finished ??= Buffer.from(storableText(oneLine(this.gathered), MAX_LABEL_LENGTH)).toString();
    return this.finished;
  }
}
