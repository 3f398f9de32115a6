export const ROBOTS_TOKEN = 'treadlight';

export interface RobotsDirectives {
  noindex: boolean;
  nofollow: boolean;
}

/** Adds what a list such as `noindex, nofollow` forbids. Nothing allows again what was once forbidden. */
export function addDirectives(directives: RobotsDirectives, list: string): void {
  // The `none` of `max-image-preview: none` is a value, not a directive.
  const words = list.toLowerCase().replace(/:\s*none/g, '');
  for (const word of words.split(/[\s,;]+/)) {
    if (word === 'noindex' || word === 'none') directives.noindex = true;
    if (word === 'nofollow' || word === 'none') directives.nofollow = true;
  }
}
