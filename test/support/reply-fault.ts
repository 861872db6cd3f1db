import { isDeepStrictEqual } from 'node:util';
import { matchRoute } from '../../infra/local/match-route.ts';
import { problemSchema } from '../../shared/api/fields.ts';

/** How a reply differs from what the route table promises, or `undefined` if it does not. */
export function replyFault({ method, path, status, body }) {
  const call = `${method} ${path} answered ${status}`;
  if (status === 500) return call;
  if (body === undefined) return undefined;
  const schema = status >= 400 ? problemSchema : matchRoute(method, path)?.route.replies[status];
  if (!schema) return `${call}, which its route does not list`;
  const parsed = schema.safeParse(body);
  if (!parsed.success) return `${call}: ${parsed.error.message}`;
  return isDeepStrictEqual(parsed.data, body) ? undefined : `${call} with a field it does not list`;
}
