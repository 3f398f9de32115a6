import { createHash, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import { invalidUsage } from '../core/errors.ts';
import { Problem } from '../feature-support/routes/problems.ts';
import type { Access } from '../feature-support/server.ts';

const hostnameIn = (authority: string): string =>
  URL.parse(`http://${isIP(authority) === 6 ? `[${authority}]` : authority}`)?.hostname ?? '';

const isAddress = (name: string): boolean => isIP(hostnameIn(name).replace(/^\[|\]$/g, '')) !== 0;

function isLoopback(name: string): boolean {
  const hostname = hostnameIn(name);
  return hostname === 'localhost' || hostname === '[::1]' || (isAddress(name) && hostname.startsWith('127.'));
}

/** Throws for a way of serving that would be unsafe, or could not work. */
export function checkAccess({ bind, token, allowHost = [] }: Access): void {
  if (bind !== 'localhost' && !isIP(bind)) {
    throw invalidUsage(`--bind takes an IP address of this machine, such as 0.0.0.0, not ${JSON.stringify(bind)}.`);
  }
  if (token === undefined && !isLoopback(bind)) {
    throw invalidUsage(`Others can reach --bind ${bind}, so it needs a token. Set TREADLIGHT_TOKEN, or give --token.`);
  }
  if (token !== undefined && !/^[!-~]+$/.test(token)) {
    throw invalidUsage('A token must be printable ASCII without spaces. "openssl rand -hex 24" makes a good one.');
  }
  for (const name of allowHost) {
    if (/[/*]/.test(name) || !hostnameIn(name)) {
      throw invalidUsage(`--allow-host takes a name such as crawl.example.com, not ${JSON.stringify(name)}.`);
    }
  }
}

function hostCheck({ bind, allowHost = [] }: Access): (host: string) => boolean {
  const names = new Set(allowHost.map(hostnameIn));
  if (isLoopback(bind)) return (host) => isLoopback(host) || names.has(hostnameIn(host));
  // A server that others can reach knows its names only if it is told them. It always has a token.
  return (host) => names.size === 0 || isLoopback(host) || isAddress(host) || names.has(hostnameIn(host));
}

/**
 * Keeps other web pages out. One can point its own name at this machine, which shows in Host,
 * or send a request from its own origin, which shows in Origin or Sec-Fetch-Site.
 */
export function refuseOtherSites(access: Access): MiddlewareHandler {
  const isOurName = hostCheck(access);
  const proxies = new Set(access.allowHost?.map((name) => name.toLowerCase()));
  return async (c, next) => {
    const host = (c.req.header('host') ?? '').toLowerCase();
    if (!isOurName(host)) {
      throw new Problem(403, 'foreign-host', 'The Host header is no name of this server. Add it with --allow-host.');
    }
    const origin = c.req.header('origin');
    const from = origin === undefined ? host : (URL.parse(origin)?.host ?? 'null');
    const site = c.req.header('sec-fetch-site');
    const isForeign = (from !== host && !proxies.has(from)) || site === 'cross-site' || site === 'same-site';
    const isLinkToDashboard = c.req.method === 'GET' && c.req.path === '/';
    if (isForeign && !isLinkToDashboard) {
      throw new Problem(403, 'foreign-origin', 'Pages of other sites may not use this server. Open its own dashboard.');
    }
    await next();
  };
}

/** Digests have one length, so the time that a comparison takes tells nothing of the token. */
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export function requireToken(token: string, isOpen: (path: string) => boolean): MiddlewareHandler {
  const expected = digest(token);
  return async (c, next) => {
    const sent = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    if (isOpen(c.req.path) || (sent !== undefined && timingSafeEqual(digest(sent), expected))) return next();
    const cause = sent === undefined ? 'This server needs its token.' : 'The token is wrong.';
    throw new Problem(401, 'unauthorized', `${cause} Send the header "Authorization: Bearer TOKEN".`, {
      headers: { 'www-authenticate': 'Bearer' },
    });
  };
}
