import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const REPLY_MS = 10;

export const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/**
 * Sites that judge the crawler from their side. Each page links to the next `ahead`, and some to another site.
 * With `singleLinks`, each page has exactly one link to it, from another site, so that one lost link shows.
 * They grow until `stopGrowing()`, so a crawl lasts as long as a test needs it to.
 */
export async function startSites({ hosts, delayMs, ahead = 8, singleLinks = false }) {
  const origins = [];
  const bodies = new Map();
  const linked = new Set();
  const requests = [];
  const offences = [];
  let growing = true;

  function linksOf(site, path) {
    const n = Number(/^\/page-(\d+)$/.exec(path)?.[1]);
    if (!growing || Number.isNaN(n)) return [];
    if (singleLinks) {
      const numbers = n === 0 ? Array.from({ length: ahead }, (_, i) => i + 1) : [n + ahead];
      return numbers.map((number) => `${origins[(site + 1) % hosts]}/page-${number}`);
    }
    const next = Array.from({ length: ahead }, (_, i) => `${origins[site]}/page-${n + i + 1}`);
    return n % 4 === 0 ? [...next, `${origins[(site + 1) % hosts]}/guest-${n}`] : next;
  }

  function bodyOf(site, path) {
    const url = origins[site] + path;
    if (!bodies.has(url)) {
      const links = linksOf(site, path);
      for (const link of links) linked.add(link);
      const words = [1, 2, 3, 4].map((i) => sha256(url + i).replace(/.{4}/g, '$& ')).join('');
      bodies.set(
        url,
        `<!doctype html><title>${path}</title><p>${words}${links.map((to) => `<a href="${to}"></a>`).join('')}`,
      );
    }
    return bodies.get(url);
  }

  async function startSite(site) {
    let inFlight = 0;
    let endedAt = -Infinity;
    const server = createServer((request, response) => {
      const at = performance.now();
      const url = origins[site] + request.url;
      const isPage = /^\/(page|guest)-/.test(request.url);
      if (inFlight++ > 0) offences.push(`${url} overlapped another request`);
      else if (at - endedAt < delayMs - 2) offences.push(`${url} came after only ${Math.round(at - endedAt)} ms`);
      if (isPage) requests.push({ site, url, at });
      setTimeout(() => {
        inFlight--;
        endedAt = performance.now();
        response.writeHead(isPage ? 200 : 404, { 'content-type': 'text/html' });
        response.end(isPage ? bodyOf(site, request.url) : '');
      }, REPLY_MS);
    });
    // A connection that the site closes while idle could cost a retry, which would look like a second fetch.
    server.keepAliveTimeout = 0;
    await once(server.listen(0, `127.44.0.${site + 1}`), 'listening');
    origins[site] = `http://${server.address().address}:${server.address().port}`;
    return server;
  }

  const servers = await Promise.all(Array.from({ length: hosts }, (_, site) => startSite(site)));
  const seeds = origins.map((origin) => `${origin}/page-0`);
  return {
    seeds,
    requests,
    offences,
    /** Whether every site has had `count` requests for pages since `time`. */
    allVisitedSince(time, count = 1) {
      const recent = requests.filter(({ at }) => at > time);
      return origins.every((_, i) => recent.filter(({ site }) => site === i).length >= count);
    },
    /** The hash of each page that a whole crawl holds, by URL. */
    expected: () => Object.fromEntries([...seeds, ...linked].map((url) => [url, sha256(bodies.get(url) ?? '')])),
    stopGrowing() {
      growing = false;
    },
    stop() {
      for (const server of servers) server.close().closeAllConnections();
    },
  };
}
