import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JWTPayload } from 'jose';
import type { ApiFunction } from '../../shared/api/route.ts';
import { Problem } from '../../shared/core/problem.ts';
import { jsonBytes } from '../../shared/core/reply-size.ts';
import type { ApiHandler, ApiResult } from '../../shared/http/events.ts';
import { problemResult } from '../../shared/http/problem-result.ts';
import { apiEvent, lambdaContext } from './api-event.ts';
import { matchRoute } from './match-route.ts';
import type { TokenVerifier } from './tokens.ts';

export type ApiHandlers = Record<ApiFunction, ApiHandler>;

/** Lambda's limit on an event and on a result, as JSON: text counts with its escapes. */
const maxPayloadBytes = 6 * 1024 * 1024;
const functionTimeoutMs = 29_000;

/** Does for the handlers what API Gateway does: routes, checks the token, and builds the event. */
export function gateway(handlers: ApiHandlers, verify: TokenVerifier) {
  async function invoke(request: IncomingMessage): Promise<ApiResult> {
    const match = matchRoute(request.method, request.url);
    if (!match)
      throw new Problem(
        'not-found',
        'No route has this method and path. A client adds /v1 to the URL by itself.',
      );
    const handler = handlers[match.route.lambda];
    const claims = match.route.role === 'anyone' ? undefined : await authenticate(request, verify);
    const event = apiEvent(request, match, await readBody(request), claims);
    if (jsonBytes(event) > maxPayloadBytes) throw tooLarge();
    const result = await handler(event, lambdaContext(match.route.lambda, functionTimeoutMs));
    if (jsonBytes(result) > maxPayloadBytes) {
      throw new Problem('internal', "The reply is past Lambda's limit of 6 MB.");
    }
    return result;
  }

  return async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    sendResult(response, await invoke(request).catch(problemResult));
  };
}

export function sendResult(response: ServerResponse, { statusCode, headers, body }: ApiResult) {
  response.writeHead(statusCode, { ...headers, 'content-length': Buffer.byteLength(body) });
  response.end(body);
}

async function authenticate(request: IncomingMessage, verify: TokenVerifier): Promise<JWTPayload> {
  const token = /^Bearer +(\S.*)$/i.exec(request.headers.authorization ?? '')?.[1];
  const claims = token && (await verify(token));
  if (claims) return claims;
  const cause = token ? 'This server did not sign the token, or it has expired' : 'No token came';
  const remedy =
    'Set SLUICE_TOKEN, or send "Authorization: Bearer TOKEN". `sluice token` prints one, in the folder where the server runs.';
  throw new Problem('unauthenticated', `${cause}. ${remedy}`);
}

/** Reads to the end even past the limit: a client that is cut off mid-send never sees the reply. */
async function readBody(request: IncomingMessage): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of request as AsyncIterable<Buffer>) {
    size += part.length;
    if (size <= maxPayloadBytes) parts.push(part);
  }
  if (size > maxPayloadBytes) throw tooLarge();
  return Buffer.concat(parts);
}

function tooLarge(): Problem {
  const detail =
    'A request holds at most 4.5 MB of binary data, or 6 MB of text, in which a quote counts twice.';
  return new Problem('too-large', `${detail} A larger profile goes by presigned upload.`);
}
