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

async function request(method: string, path: string, query = {}, body?: unknown): Promise<Response> {
  const headers = {
    ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
  };
  const response = await fetch(`.${path}?${queryOf(query)}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(new Error('The server does not answer. Check that it is still running.')),
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event('unauthorized'));
  const problem: Partial<z.output<typeof ProblemSchema>> = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered with status ${response.status}.`);
}

export const getRaw = <R extends Route<'get'> = never>(path: R['path'], query: Query<R>) => request('GET', path, query);
export const get = async <R extends Route<'get'> = never>(path: R['path'], query?: Query<R>): Promise<Result<R>> =>
  (await request('GET', path, query)).json();
export const post = async <R extends Route<'post'> = never>(path: R['path'], body: Body<R>): Promise<Result<R>> =>
  (await request('POST', path, {}, body)).json();
export const remove = <R extends Route<'delete'> = never>(path: R['path'], query: Query<R>) =>
  request('DELETE', path, query);
