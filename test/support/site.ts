import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onFinished } from './lifetime.ts';

export const links = (...targets) => targets.map((target) => `<a href="${target}">${target}</a>`).join('');

/** Words that differ for each `seed`, so that a page is neither a near-duplicate nor part of a trap. */
export function prose(seed, words = 60) {
  const word = (i) =>
    createHash('md5')
      .update(`${seed} ${i}`)
      .digest('hex')
      .slice(0, 7)
      .replace(/\d/g, (digit) => 'ghijklmnop'[digit]);
  return Array.from({ length: words }, (_, i) => word(i)).join(' ');
}

export const page = (title, ...targets) =>
  `<!doctype html><title>${title}</title><p>${prose(title)}</p>${links(...targets)}`;

export const redirect = (location, status = 301) => ({ status, headers: { location } });

/**
 * A site on loopback for one test. `pages` maps paths to answers, and may change; or it is a function of the path.
 * An answer is HTML, a status, `{ status, headers, body }`, or a function of `(request, response)` that returns
 * one of those or answers by itself. `host` n serves on the nth loopback address, which is a host of its own.
 */
export async function startSite(pages, { host = 1, now = () => performance.now() } = {}) {
  const requests = [];
  let inFlight = 0;
  const server = createServer(async (request, response) => {
    const entry = { path: request.url, headers: request.headers, at: now(), endedAt: null, overlaps: inFlight++ > 0 };
    const end = () => {
      if (entry.endedAt === null) inFlight--;
      entry.endedAt ??= now();
    };
    requests.push(entry);
    response.on('close', end);
    let answer = (typeof pages === 'function' ? pages(request.url) : pages[request.url]) ?? 404;
    if (typeof answer === 'function') answer = answer(request, response);
    answer = await answer;
    if (answer === undefined || answer === response || response.headersSent || response.destroyed) return;
    const {
      status = 200,
      headers = {},
      body = '',
    } = typeof answer === 'number' ? { status: answer } : typeof answer === 'string' ? { body: answer } : answer;
    end();
    response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', ...headers }).end(body);
  });
  const hostname = `127.0.${host >> 8}.${host & 255}`;
  await once(server.listen(0, hostname), 'listening');
  const stop = () => void server.close().closeAllConnections();
  onFinished(stop);
  const origin = `http://${hostname}:${server.address().port}`;
  return {
    origin,
    hostname,
    requests,
    stop,
    url: (path = '/') => origin + path,
    /** What was asked for, in order, without robots.txt and the guess at a sitemap. */
    paths: () => requests.map(({ path }) => path).filter((path) => path !== '/robots.txt' && path !== '/sitemap.xml'),
    /** From the end of each answer to the next request. */
    gaps: () => requests.slice(1).map(({ at }, i) => at - requests[i].endedAt),
  };
}

/** Gives the answers in turn, and the last from then on. */
export const inTurn =
  (...answers) =>
  (request, response) => {
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    return typeof answer === 'function' ? answer(request, response) : answer;
  };
