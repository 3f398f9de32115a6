import { coreFor, type ScanListener } from './core.ts';
import { PageText } from './page-text.ts';
import { ATTRIBUTE } from './tag.ts';

/** Gives the visible text of UTF-8 markup, and tells `listener` of the elements that describe the page. */
export function scanHtml(bytes: Buffer, servedAsXml: boolean, listener: ScanListener | null): PageText {
  const core = coreFor(bytes.length);
  const isXml = servedAsXml || bytes.toString('latin1', 0, 5) === '<?xml';
  core.listener = listener;
  const length = core.run.scanHtml(core.load(bytes), isXml, ATTRIBUTE.href);
  core.listener = null;
  return new PageText(core, length);
}

/** The text of a plain-text body, which is all one run. */
export function plainText(bytes: Buffer): PageText {
  const core = coreFor(bytes.length);
  return new PageText(core, core.run.scanPlainText(core.load(bytes)));
}
