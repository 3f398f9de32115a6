import { asUtf8 } from './charset.ts';
import { plainText, scanHtml } from './html/scanner.ts';

/** The text that a reader sees, without the title: a line for each block, white space collapsed, no NUL. */
export function visibleText(body: Buffer, kind: 'html' | 'text', charset: string): string {
  const bytes = asUtf8(body, charset);
  return (kind === 'html' ? scanHtml(bytes, false, null) : plainText(bytes)).toString();
}
