export const ROBOTS_TOKEN = 'treadlight';

export interface RobotsDirectives {
  noindex: boolean;
  nofollow: boolean;
  noai?: true;
  noimageai?: true;
}

const AGENT_PREFIX = /^\s*([\w*./-]+)\s*:/;
const TAKES_A_VALUE = /^(?:max-|unavailable[_-]after$)/;

/** Adds what a list such as `noindex, nofollow` forbids. Nothing allows again what was once forbidden. */
export function addDirectives(directives: RobotsDirectives, list: string): void {
  // The `none` of `max-image-preview: none` is a value, not a directive.
  const words = list.toLowerCase().replace(/:\s*none/g, '');
  for (const word of words.split(/[\s,;]+/)) {
    if (word === 'noindex' || word === 'none') directives.noindex = true;
    if (word === 'nofollow' || word === 'none') directives.nofollow = true;
    if (word === 'noai' || word === 'noimageai') directives[word] = true;
  }
}

/** What X-Robots-Tag headers forbid us. An agent's name scopes the rest of the header value that it is in. */
export function robotsDirectives(xRobotsTagValues: string[]): RobotsDirectives {
  const directives: RobotsDirectives = { noindex: false, nofollow: false };
  for (const value of xRobotsTagValues) {
    let applies = true;
    for (const item of value.toLowerCase().split(',')) {
      const [prefix = '', name] = AGENT_PREFIX.exec(item) ?? [];
      const namesAgent = name !== undefined && !TAKES_A_VALUE.test(name);
      if (namesAgent) applies = name.split('/')[0] === ROBOTS_TOKEN || name === '*' || name === 'robots';
      if (applies) addDirectives(directives, namesAgent ? item.slice(prefix.length) : item);
    }
  }
  return directives;
}
