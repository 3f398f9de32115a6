import { createRoute, type OpenAPIHono, type RouteConfig, z } from '@hono/zod-openapi';
import type { MiddlewareHandler } from 'hono';
import type { Contributions } from '../context.ts';
import type { Crawl } from '../crawl.ts';
import { PROBLEM_TYPE, ProblemSchema } from './problems.ts';
import type { ResponseCache } from './response-cache.ts';

/** What a feature's routes are given. */
export interface RouteDeps {
  app: OpenAPIHono;
  crawl: Crawl;
  features: readonly Contributions[];
  cache: ResponseCache;
  /** For routes that hold a whole page in memory: a few run at a time, across all features. */
  inPageQueue: MiddlewareHandler;
  /** Add the path of a route that takes a whole page. Its requests are queued before their bodies are read. */
  uploadPaths: Set<string>;
  /** Aborts when the server stops. */
  stopping: AbortSignal;
  /** Resolves once the worker that starts with the server can fetch. */
  started: Promise<void>;
}

type Operation = Omit<RouteConfig, 'method' | 'path'> & { operationId: string; summary: string };

/** Declares routes that the OpenAPI document lists under one tag. The document keeps the order of these keys. */
export const routesTagged =
  (tag: string) =>
  <M extends RouteConfig['method'], P extends string, O extends Operation>(method: M, path: P, operation: O) => {
    const heading = { operationId: operation.operationId, summary: operation.summary, tags: [tag] };
    return createRoute({ method, path, ...heading, ...operation });
  };

// Helpers for a route's request and responses. An unknown parameter or field is always rejected.

export const jsonOf = <Schema extends z.ZodType>(description: string, schema: Schema) => ({
  description,
  content: { 'application/json': { schema } },
});

export const problem = (description: string) => ({
  description,
  content: { [PROBLEM_TYPE]: { schema: ProblemSchema } },
});

export const REFUSALS = {
  400: problem('The request is not valid'),
  401: problem('The token is missing or wrong'),
  default: problem('Any other refusal or failure'),
};

export const gives = <Schema extends z.ZodType>(description: string, schema: Schema) => ({
  200: jsonOf(description, schema),
  ...REFUSALS,
});

export const givesFile = (description: string, type: string) => ({
  200: { description, content: { [type]: { schema: { type: 'string' as const } } } },
  ...REFUSALS,
});

export const takesQuery = <Shape extends z.ZodRawShape>(shape: Shape) => ({ query: z.strictObject(shape) });

export const NO_INPUT = takesQuery({});

export const takesBody = <Shape extends z.ZodRawShape>(shape: Shape, required = true) => ({
  ...NO_INPUT,
  body: { required, content: { 'application/json': { schema: z.strictObject(shape) } } },
});

export const listOf = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item) });

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  listOf(item).extend({ next: z.string().nullable().describe('The cursor of the next page, or null at the end') });
