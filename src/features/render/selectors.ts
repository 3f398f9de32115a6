import { invalidUsage } from '../../core/errors.ts';
import { checkSelector } from '../../parse/dom/select.ts';

const QUOTED_OR_ESCAPED = /\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g;
/** Our selector engine takes these from jQuery, and no browser does. */
const NOT_STANDARD =
  /:(?:i?contains|matches|parent|header|selected|button|input|text|checkbox|file|password|radio|reset|image|submit)(?![\w-])|!=|</i;

/** Throws `invalid-usage` unless both we and the browser can run this selector. */
export function checkBrowserSelector(selector: string): void {
  checkSelector(selector);
  const part = NOT_STANDARD.exec(selector.replace(QUOTED_OR_ESCAPED, '_'))?.[0];
  if (!part) return;
  throw invalidUsage(
    `A browser cannot run the selector ${JSON.stringify(selector)}, since "${part}" is not standard CSS. Select by a class, an id or an attribute.`,
  );
}
