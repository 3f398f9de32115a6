// A route is a fragment that starts with `#/` or `#!`, by which a one-page app names its pages.
import { foldEscapes } from './escapes.ts';
import { keyOf } from './key.ts';
import { type ParsedUrl, parseUrl } from './parse-url.ts';

/** A route that names nothing is the app's own page, and a second `#` starts an anchor within the route. */
const ROUTE = /^#(?:\/|!\/?(?!\/))[^#]+/;

/** For a URL that was parsed here, which has no other fragment. */
export const hasRoute = (url: string): boolean => url.includes('#');

/** Gives `target` the route that `href` ends in, if any, in its `url` and `path`, and a key of its own. */
export function withRouteOf(target: ParsedUrl, href: string): ParsedUrl {
  const mark = href.indexOf('#');
  const route = mark < 0 ? undefined : ROUTE.exec(new URL(href.slice(mark), target.origin).hash)?.[0];
  if (route === undefined) return target;
  return { ...target, url: target.url + route, path: target.path + route, key: keyOf(target.key + foldEscapes(route)) };
}

/** Like `parseUrl`, but a route is kept. A stored URL needs this to get its row's key. */
export function parseWithRoute(href: string, baseUrl?: string, charset?: string): ParsedUrl | null {
  const target = parseUrl(href, baseUrl, charset);
  return target && withRouteOf(target, href);
}

/** How a crawl with these settings reads a URL that a user names. */
export const pageParserOf = ({ render }: { render: string }): typeof parseUrl =>
  render === 'off' ? parseUrl : parseWithRoute;
