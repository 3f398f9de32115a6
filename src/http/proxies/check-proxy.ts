import { sleep } from '../../core/clock.ts';
import { headerValue, headerValues, type ResponseHead } from '../../core/response.ts';
import { Dial, type DialContext } from '../dial.ts';
import { failureFrom } from '../failure.ts';
import type { ProxyServer } from './proxy-server.ts';

const CONNECT_WITHIN_MS = 5000;
/** A port forwarder, such as Docker's, accepts and then closes while the proxy behind it is down. */
const STAYS_OPEN_MS = 200;

/** Why the proxy does not hold a connection, or null if it does. */
export async function checkProxy(
  context: DialContext,
  proxy: ProxyServer,
  signal: AbortSignal,
): Promise<string | null> {
  const { clock } = context;
  const dial = new Dial(context);
  const over = new AbortController();
  const end = (): void => over.abort();
  const hold = async (): Promise<string | null> => {
    const connection = await dial.connectToProxy(proxy);
    return new Promise((resolve) => {
      connection.listener = {
        onData: () => resolve(null),
        onClose: () => resolve('it closes each connection at once'),
      };
      void sleep(clock, STAYS_OPEN_MS, over.signal).then(() => resolve(null));
    });
  };
  if (signal.aborted) return 'cancelled';
  signal.addEventListener('abort', end);
  try {
    return await Promise.race([hold(), sleep(clock, CONNECT_WITHIN_MS, over.signal).then(() => 'no connection')]);
  } catch (error) {
    return failureFrom(error, 'proxy-away').detail;
  } finally {
    signal.removeEventListener('abort', end);
    end();
    dial.cancel();
  }
}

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
