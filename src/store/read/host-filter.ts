import { hostnameIn } from './records.ts';
import { hostnameOf } from './url-keys.ts';

export interface HostFilter {
  /** Empty for every host. */
  hostnames: string[];
  /** The http and https origins of those that name a port. */
  origins: string[];
  matches(url: string): boolean;
}

const PORT = /^(?:[a-z]+:\/\/)?(?:[^/@]*@)?(?:\[[^\]]*\]|[^/:?#]*):(\d+)(?:[/?#]|$)/i;

function portIn(text: string): number | null {
  const digits = PORT.exec(text.trim())?.[1];
  return digits === undefined ? null : Number(digits);
}

/**
 * Takes host names or URLs as they were typed. One that names a port selects only that port.
 * With `unitOf`, one that does not selects all the names in its unit of politeness.
 */
export function hostFilterOf(typed: readonly string[], unitOf = (hostname: string): string => hostname): HostFilter {
  const wanted = typed.map((text) => ({ hostname: hostnameOf(text), port: portIn(text) }));
  const units = new Set(wanted.flatMap(({ hostname, port }) => (port === null ? unitOf(hostname) : [])));
  const addresses = new Set(wanted.flatMap(({ hostname, port }) => (port === null ? [] : `${hostname}:${port}`)));
  return {
    hostnames: wanted.map(({ hostname }) => hostname),
    origins: [...addresses].flatMap((address) =>
      ['http', 'https'].flatMap((scheme) => URL.parse(`${scheme}://${address}`)?.origin ?? []),
    ),
    matches(url) {
      if (wanted.length === 0) return true;
      const hostname = hostnameIn(url);
      if (units.has(unitOf(hostname))) return true;
      return addresses.has(`${hostname}:${portIn(url) ?? (url.startsWith('https:') ? 443 : 80)}`);
    },
  };
}
