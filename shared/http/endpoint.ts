import { type Parsed, type Route, routeKey } from '../api/route.ts';
import { type Caller, hasRole } from '../core/caller.ts';
import { parse } from '../core/parse.ts';
import { Problem } from '../core/problem.ts';
import type { ApiEvent, ApiResult } from './events.ts';

/** Joins a route to the code that answers it. The code sees only checked and parsed input. */
export function endpoint<R extends Route>(
  route: R,
  answer: (request: Request<R>) => Reply<R> | Promise<Reply<R>>,
): Endpoint {
  return {
    routeKey: routeKey(route),
    async handle(event, caller) {
      authorize(route, caller);
      const request = {
        caller,
        params: route.params && parse(route.params, event.pathParameters ?? {}),
        query: route.query && parse(route.query, event.queryStringParameters ?? {}),
        headers: route.headers && parse(route.headers, event.headers),
        body: readBody(route, event),
      };
      return toResult(await answer(request as Request<R>));
    },
  };
}

export interface Endpoint {
  routeKey: string;
  handle(event: ApiEvent, caller: Caller | undefined): Promise<ApiResult>;
}

export interface Request<R extends Route> {
  caller: R['role'] extends 'anyone' ? Caller | undefined : Caller;
  params: Parsed<R['params']>;
  query: Parsed<R['query']>;
  headers: Parsed<R['headers']>;
  body: Parsed<R['body']>;
}

/** One of a route's replies. A body of bytes is JSON that has been written already. */
export type Reply<R extends Route> = {
  [Status in keyof R['replies']]: {
    status: Status;
    body: Parsed<R['replies'][Status]> | Buffer;
    headers?: Record<string, string>;
  };
}[keyof R['replies']];

export function ok<Body>(body: Body): { status: 200; body: Body } {
  return { status: 200, body };
}

const maxJsonBytes = 4 * 1024 * 1024;
const utf8 = new TextDecoder('utf-8', { fatal: true });

function authorize({ role }: Route, caller: Caller | undefined): void {
  if (role === 'anyone') return;
  if (!caller) throw new Problem('unauthenticated', 'Sign the request, or send a bearer token.');
  if (!hasRole(caller, role)) {
    throw new Problem('forbidden', `This needs the ${role} role, and yours is ${caller.role}.`);
  }
}

function readBody(route: Route, event: ApiEvent): unknown {
  if (!route.body) return undefined;
  const bytes = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8');
  return route.body === 'bytes' ? bytes : parse(route.body, readJson(bytes));
}

function readJson(bytes: Buffer): unknown {
  if (bytes.length > maxJsonBytes) {
    throw new Problem('too-large', `The body is ${bytes.length} bytes. Send at most 4 MiB.`);
  }
  try {
    return JSON.parse(utf8.decode(bytes).trim() || '{}');
  } catch (error) {
    // The parser's message may quote the body, so only the position is passed on.
    const position = /at position \d+/.exec(String(error))?.[0];
    const where = position ? ` The fault is ${position}.` : '';
    throw new Problem('invalid-request', `The body is not valid JSON in UTF-8.${where}`);
  }
}

function toResult(reply: { status: PropertyKey; body: unknown; headers?: object }): ApiResult {
  return {
    statusCode: Number(reply.status),
    headers: { 'content-type': 'application/json', ...reply.headers },
    body: Buffer.isBuffer(reply.body) ? reply.body.toString() : JSON.stringify(reply.body),
  };
}
