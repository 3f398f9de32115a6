import { parseUrl } from '../../src/url/parse-url.ts';

/** The target of a link on http://a.test/, which must be a usable one. */
export function at(href, base = 'http://a.test/', charset = undefined) {
  const target = parseUrl(href, base, charset);
  if (!target) throw new Error(`not a target: ${href}`);
  return target;
}
