import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Context } from 'aws-lambda';
import type { JWTPayload } from 'jose';
import { routeKey } from '../../shared/api/route.ts';
import type { ApiEvent } from '../../shared/http/events.ts';
import type { RouteMatch } from './match-route.ts';

/** The event that an HTTP API would send for this request, in payload format 2.0. */
export function apiEvent(
  request: IncomingMessage,
  { route, path, search, params }: RouteMatch,
  body: Buffer,
  claims: JWTPayload | undefined,
): ApiEvent {
  const now = new Date();
  // API Gateway goes by the label alone, and so it spoils binary data that is labelled as text.
  const isText = /json|^text\//.test(request.headers['content-type'] ?? '');
  return {
    version: '2.0',
    routeKey: routeKey(route),
    rawPath: path,
    rawQueryString: search,
    headers: mapValues(request.headers, String),
    queryStringParameters: search ? joinRepeats(new URLSearchParams(search)) : undefined,
    pathParameters: params && { ...params },
    body: body.length > 0 ? body.toString(isText ? 'utf8' : 'base64') : undefined,
    isBase64Encoded: body.length > 0 && !isText,
    requestContext: {
      accountId: 'local',
      apiId: 'local',
      domainName: request.headers.host ?? '',
      domainPrefix: 'local',
      http: {
        method: route.method,
        path,
        protocol: `HTTP/${request.httpVersion}`,
        sourceIp: request.socket.remoteAddress ?? '',
        userAgent: request.headers['user-agent'] ?? '',
      },
      requestId: randomUUID(),
      routeKey: routeKey(route),
      stage: '$default',
      time: now.toISOString(),
      timeEpoch: now.getTime(),
      authorizer: claims && { jwt: { claims: mapValues(claims, claimText), scopes: [] } },
    },
  };
}

export function lambdaContext(functionName: string, timeoutMs: number): Context {
  const deadline = Date.now() + timeoutMs;
  return {
    functionName,
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: () => deadline - Date.now(),
  } as Context;
}

function claimText(value: unknown): string {
  return Array.isArray(value) ? `[${value.join(' ')}]` : String(value);
}

function joinRepeats(query: URLSearchParams): Record<string, string> {
  return Object.fromEntries(
    [...new Set(query.keys())].map((key) => [key, query.getAll(key).join()]),
  );
}

function mapValues(record: object, toText: (value: unknown) => string): Record<string, string> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, toText(value)]));
}
