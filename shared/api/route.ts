import type * as z from 'zod';
import type { Role } from '../core/caller.ts';

/** One operation of the API. Validation, the stack, the local gateway and the SDK all read these. */
export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** In API Gateway's syntax: `/v1/queues/{name}`. */
  path: string;
  /** The folder under `functions/` that serves it. */
  lambda: ApiFunction;
  /** The least role that may call it. `anyone` needs no credentials. */
  role: Role | 'anyone';
  summary: string;
  params?: z.ZodObject;
  query?: z.ZodObject;
  /** The headers that it reads, by lower-case name. */
  headers?: z.ZodObject;
  /** The JSON body's schema, or `bytes` for a body that the handler reads itself. */
  body?: z.ZodType | 'bytes';
  /** The body of each reply that is no error, by status. */
  replies: Record<number, z.ZodType>;
}

export type ApiFunction =
  | 'allocate'
  | 'renew'
  | 'release'
  | 'sync'
  | 'control'
  | 'pool-acquire'
  | 'engines'
  | 'jobs'
  | 'support-bundle';

/** API Gateway's name for a route. */
export function routeKey({ method, path }: Route): string {
  return `${method} ${path}`;
}

/** A part of a route's request as a handler gets it: parsed, with defaults filled in. */
export type Parsed<Schema> = Schema extends z.ZodType
  ? z.output<Schema>
  : Schema extends 'bytes'
    ? Uint8Array
    : undefined;

/** The body of any of a route's replies. */
export type ReplyBody<R extends Route> = Parsed<R['replies'][keyof R['replies']]>;
