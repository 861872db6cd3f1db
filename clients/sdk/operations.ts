import type * as z from 'zod';
import type { ReplyBody } from '../../shared/api/route.ts';
import type { routes } from '../../shared/api/routes.ts';
import { routeShapes } from './route-shapes.ts';
import type { HttpRequest } from './transport.ts';

type Routes = typeof routes;
export type Operation = keyof Routes;

type Fields<R, Part extends string> =
  R extends Record<Part, infer Schema>
    ? Schema extends z.ZodType
      ? z.input<Schema> extends Record<string, never>
        ? unknown
        : z.input<Schema>
      : { body?: Uint8Array<ArrayBuffer> | string }
    : unknown;

/** A flag is text in a URL, but a boolean to the caller. */
type QueryFields<R> = R extends { query: infer Schema extends z.ZodType }
  ? Partial<z.output<Schema>>
  : unknown;

/** All that an operation takes, in one object: the fields of its path, query, headers and body. */
export type Input<Name extends Operation> = Fields<Routes[Name], 'params'> &
  QueryFields<Routes[Name]> &
  Fields<Routes[Name], 'headers'> &
  Fields<Routes[Name], 'body'> &
  object;

export type Output<Name extends Operation> = ReplyBody<Routes[Name]>;

export const operations = Object.keys(routeShapes) as Operation[];

/** How long a call that is not held open may take. It allows for a cold start. */
export const replyWithinMs = 5000;
/** API Gateway gives a call up after 29 s. */
export const longestCallMs = 35_000;

/** How long the server may hold a call open, and how long after that its reply may take. */
export function expectedTimes(name: Operation, input: { waitSeconds?: number }) {
  const { defaultWaitSeconds = 0, isSlow } = routeShapes[name];
  const heldMs = (input.waitSeconds ?? defaultWaitSeconds) * 1000;
  return { heldMs, replyMs: isSlow ? longestCallMs : replyWithinMs };
}

/** Puts each field of an operation's input where its route expects it. */
export function httpRequest(baseUrl: string, name: Operation, input: object): HttpRequest {
  const route = routeShapes[name];
  const headers: Record<string, string> = {};
  const query: string[] = [];
  const fields: Record<string, unknown> = {};
  let path = route.path;
  for (const [key, value] of Object.entries(input)) {
    if (value === undefined) continue;
    const place = route.places[key];
    if (place === 'path') path = path.replace(`{${key}}`, pathSegment(key, value));
    else if (place === 'header') headers[key] = value;
    else if (place === 'query' || !route.body) query.push(`${encode(key)}=${encode(value)}`);
    else fields[key] = value;
  }
  const missing = /\{(\w+)\}/.exec(path)?.[1];
  if (missing) throw new TypeError(`${name} needs ${missing}.`);

  const url = baseUrl + path + (query.length > 0 ? `?${query.join('&')}` : '');
  if (!route.body) return { method: route.method, url, headers };
  const isBytes = route.body === 'bytes';
  headers['content-type'] = isBytes ? 'application/octet-stream' : 'application/json';
  const body = isBytes ? (fields.body as HttpRequest['body']) : JSON.stringify(fields);
  return { method: route.method, url, headers, body };
}

const encode = encodeURIComponent;

/** A URL drops a segment of dots however it is encoded, and the call would reach another route. */
function pathSegment(key: string, value: string): string {
  if (/^\.{0,2}$/.test(value)) throw new TypeError(`${key} cannot be "${value}".`);
  return encode(value);
}
