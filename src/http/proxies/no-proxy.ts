import { isIP } from 'node:net';
import { TreadlightError } from '../../core/errors.ts';
import { withoutFinalDot } from '../../url/host.ts';
import { rangeTest } from '../address-guard.ts';
import { type Endpoint, endpointOf } from '../endpoint.ts';

type HostTest = (host: string) => boolean;

function hostTest(pattern: string): HostTest | null {
  if (pattern === '*') return () => true;
  // As Windows writes names without a dot.
  if (pattern === '<local>') return (host) => !/[.:]/.test(host);
  const octets = /^((?:\d+\.){1,3})(?:\*(?:\.\*)*)?$/.exec(pattern)?.[1];
  if (octets) return (host) => isIP(host) === 4 && host.startsWith(octets);
  const address = pattern.replace(/^\[(.*)\]/, '$1');
  if (address.includes('/') || isIP(address) !== 0) return rangeTest(address);
  const name = endpointOf(`http://${pattern.replace(/^\*?\.?/, '')}`)?.host;
  if (name === undefined || !/^[\w.-]+$/.test(name)) return null;
  const domain = withoutFinalDot(name);
  return (host) => host === domain || host.endsWith(`.${domain}`);
}

function entryTest(entry: string, source: string): (site: Endpoint) => boolean {
  const bare = entry.toLowerCase().replace(/^https?:\/\/|\/$/g, '');
  const [, pattern = bare, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(bare) ?? [];
  const matches = hostTest(pattern);
  if (matches === null) {
    const message = `${source} has ${JSON.stringify(entry)}, which names no host: give entries such as example.com, example.com:8080 or 10.0.0.0/8.`;
    throw new TreadlightError('invalid-setting', message);
  }
  return (site) => (port === undefined || Number(port) === site.port) && matches(withoutFinalDot(site.host));
}

/** A test for whether a list such as that of `NO_PROXY` names a site. As in curl, no name is resolved for it. */
export function noProxyTest(list: string, source: string): (site: Endpoint) => boolean {
  const tests = (list.match(/[^\s,;|"']+/g) ?? []).map((entry) => entryTest(entry, source));
  return (site) => tests.some((matches) => matches(site));
}
