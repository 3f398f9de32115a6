const TIMER_SLACK_MS = 2;

/** What a correct crawler never causes. */
export const FAULTS = ['repeats', 'overlaps', 'tooSoon', 'disallowed', 'beforeRobots', 'notFound'];

/** Milliseconds that mean the same in every process. */
export const now = () => performance.timeOrigin + performance.now();

/** Judges a crawler from the servers' side. */
export class Referee {
  #hosts = new Map();
  #delayMs;
  tally = Object.fromEntries(
    [...FAULTS, 'requests', 'pages', 'files', 'sitemapGuesses', 'bytes'].map((name) => [name, 0]),
  );
  /** When each page was first served. */
  pageTimes = [];
  firstRequestAt = null;

  constructor(delayMs) {
    this.#delayMs = delayMs;
  }

  /** Notes a request. The result must be called as it is answered, with whether the crawler is still connected. */
  begin(number) {
    if (!this.#hosts.has(number)) this.#hosts.set(number, { asked: new Set(), inFlight: 0, answeredAt: 0 });
    const host = this.#hosts.get(number);
    const startedAt = now();
    this.firstRequestAt ??= startedAt;
    if (host.inFlight++ > 0) this.tally.overlaps++;
    else if (startedAt - host.answeredAt < this.#delayMs - TIMER_SLACK_MS) this.tally.tooSoon++;
    return (path, reply, isConnected) => {
      host.inFlight--;
      // A killed worker never saw this answer, so its delay runs from the request.
      host.answeredAt = isConnected ? now() : startedAt;
      this.#count(host.asked, path, reply);
      host.asked.add(path);
    };
  }

  #count(asked, path, reply) {
    const { tally } = this;
    tally.requests++;
    if (path === '/robots.txt') return;
    if (!asked.has('/robots.txt')) tally.beforeRobots++;
    if (path.startsWith('/private/')) tally.disallowed++;
    else if (asked.has(path)) tally.repeats++;
    else if (!reply) tally[path === '/sitemap.xml' ? 'sitemapGuesses' : 'notFound']++;
    else if (!reply.type.startsWith('text/html')) tally.files++;
    else {
      tally.pages++;
      tally.bytes += reply.size;
      this.pageTimes.push(now());
    }
  }
}
