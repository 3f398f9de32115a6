import { headerValue, headerValues, type ResponseHead } from '../core/response.ts';

/** Squid and Smokescreen name their errors in these. */
const ERROR_HEADERS = ['x-squid-error', 'x-smokescreen-error'];

/** Whether a reply to a request outside a tunnel says that a proxy made it, and not the site. */
export function isFromProxy({ status, headers }: ResponseHead): boolean {
  if (status < 400) return false;
  if (status === 407 || ERROR_HEADERS.some((name) => headerValue(headers, name) !== null)) return true;
  // RFC 9209.
  if (/;\s*error=/.test(headerValues(headers, 'proxy-status').join())) return true;
  // Tinyproxy signs its own pages, and adds `Via` to those that it passes on.
  return /^tinyproxy/i.test(headerValue(headers, 'server') ?? '') && headerValue(headers, 'via') === null;
}
