import type { z } from 'zod';
import type { ProblemSchema } from '../src/feature-support/routes/problems.ts';

// The token is kept for this tab only, and sent as a header, which no other site's page can make a browser add.
const TOKEN = 'treadlight-token';

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token: string) => sessionStorage.setItem(TOKEN, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

// Each call names a route definition of the server, which gives the types of its path, input and result.
type Route<Method = string> = { method: Method; path: string; request: { query: z.ZodType } };
type Json<Schema> = { content: { 'application/json': { schema: Schema } } };
type Body<R> = R extends { request: { body: Json<infer Schema> } } ? z.input<Schema> : never;
/** Only the names are checked here: most values come from the address bar, and the server validates them. */
type Query<R extends Route, Input = z.input<R['request']['query']>> = { [Name in keyof Input]: QueryValue };
export type QueryValue = string | number | boolean | null | undefined;
export type Result<R> = R extends { responses: { 200: Json<infer Schema> } } ? z.output<Schema> : never;
export type Item<R> = Result<R> extends { items: (infer Each)[] } ? Each : never;

export const queryOf = (values: Record<string, QueryValue>) =>
  String(new URLSearchParams(Object.entries(values).flatMap(([k, v]) => (v || v === 0 ? [[k, String(v)]] : []))));

/** The server could not be reached, or the request was given up. */
export class NoAnswer extends Error {}

const NO_ANSWER = 'The server does not answer. Check that it is still running.';
const MAY_BE_DONE = 'The server did not answer, so this may or may not have been done.';

const pending = { reads: new Set<AbortController>(), actions: new Set<AbortController>() };

/** Gives up the requests that are now under way, at once or after a time in which they may still end. */
export function abandon(kind: keyof typeof pending, afterMs = 0): void {
  const requests = [...pending[kind]];
  const abort = () => {
    for (const each of requests) each.abort();
  };
  if (afterMs > 0) setTimeout(abort, afterMs);
  else abort();
}

type Sending = { method?: string; query?: Record<string, QueryValue>; body?: unknown };
type Options = Pick<RequestInit, 'priority' | 'signal'>;

async function request<T>(
  path: string,
  { method = 'GET', query = {}, body, ...options }: Sending & Options,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const headers = {
    ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
  };
  const [requests, cause] = method === 'GET' ? [pending.reads, NO_ANSWER] : [pending.actions, MAY_BE_DONE];
  const noAnswer = () => Promise.reject(new NoAnswer(cause));
  const stop = new AbortController();
  requests.add(stop);
  try {
    const init = { method, headers, body: JSON.stringify(body), signal: stop.signal, ...options };
    const response = await fetch(`.${path}?${queryOf(query)}`, init).catch(noAnswer);
    if (response.ok) return await read(response).catch(noAnswer);
    if (response.status === 401) dispatchEvent(new Event('unauthorized'));
    const problem: Partial<z.output<typeof ProblemSchema>> = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The server answered with status ${response.status}.`, { cause: problem });
  } finally {
    requests.delete(stop);
  }
}

const json = (response: Response) => response.json();

/** A request that brings its own `signal` is never given up by `abandon`. */
export const get = <R extends Route<'get'> = never>(
  path: R['path'],
  query?: Query<R>,
  options?: Options,
): Promise<Result<R>> => request(path, { query, ...options }, json);
export const getBlob = <R extends Route<'get'> = never>(path: R['path'], query: Query<R>, options?: Options) =>
  request(path, { query, priority: 'low', ...options }, (response) => response.blob());
export const getText = <R extends Route<'get'> = never>(path: R['path'], query: Query<R>) =>
  request(path, { query }, (response) => response.text());
export const post = <R extends Route<'post'> = never>(path: R['path'], body: Body<R>): Promise<Result<R>> =>
  request(path, { method: 'POST', body }, json);
export const remove = <R extends Route<'delete'> = never>(path: R['path'], query: Query<R>) =>
  request(path, { method: 'DELETE', query }, (response) => response.text());
