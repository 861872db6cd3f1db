import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Site } from '../../../infra/local/local-api.ts';
import { Problem } from '../../../shared/core/problem.ts';
import type { ApiResult } from '../../../shared/http/events.ts';
import { problemResult } from '../../../shared/http/problem-result.ts';
import { Sluice } from '../../sdk/sluice.ts';
import { assetAt } from './assets.ts';
import { relay } from './relay.ts';

interface SiteOptions {
  /** Makes the calls of whoever opened the link. */
  client: Sluice;
  /** If given, a visitor may also sign in with a token of their own. */
  clientWith?: (token: string) => Sluice;
  /** The secret in the link, if two processes must share it. */
  key?: string;
}

const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const safetyHeaders = {
  'content-security-policy': contentSecurityPolicy,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/**
 * The console's page, and the calls that it makes, for a server on loopback.
 *
 * The page holds only a secret that ends with this process. Credentials stay on this side.
 */
export function consoleSite({ client, clientWith, key }: SiteOptions): Site {
  const secret = key ?? randomBytes(24).toString('base64url');

  function clientOf({ headers }: IncomingMessage): Sluice {
    const bearer = /^Bearer ([\w.-]+)$/.exec(headers.authorization ?? '')?.[1] ?? '';
    const isSecret =
      bearer.length === secret.length && timingSafeEqual(Buffer.from(bearer), Buffer.from(secret));
    if (isSecret) return client;
    if (clientWith && bearer.includes('.')) return clientWith(bearer);
    throw new Problem('unauthenticated', 'That link is not from this run of the server.');
  }

  async function answer(request: IncomingMessage, response: ServerResponse, path: string) {
    assertOwnPage(request);
    const call = request.method === 'POST' && /^\/console\/calls\/(\w+)$/.exec(path)?.[1];
    if (call) return relay(clientOf(request), call, request, response);
    const isRead = request.method === 'GET' || request.method === 'HEAD';
    const asset = isRead && (await assetAt(path, { takesTokens: clientWith !== undefined }));
    if (!asset) throw new Problem('not-found', 'The console has nothing at this path.');
    return { statusCode: 200, headers: { 'content-type': asset.type }, body: asset.text };
  }

  return {
    signInPath: `/#key=${secret}`,
    serve(request, response) {
      const path = /^\/(console\/[^?]*)?(?=\?|$)/.exec(request.url ?? '')?.[0];
      if (!path) return false;
      response.setHeaders(new Headers(safetyHeaders));
      void answer(request, response, path)
        .catch(problemResult)
        .then((result: ApiResult | undefined) => {
          // A file that breaks off has had its headers, and its connection is closed.
          if (!result || response.headersSent) return;
          response.writeHead(result.statusCode, result.headers).end(result.body);
        });
      return true;
    },
  };
}

/**
 * Another site can point a name of its own at loopback, or post from its own origin. The port is
 * not checked, so that an SSH tunnel may change it.
 */
function assertOwnPage({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/.test(host)) {
    throw new Problem('forbidden', 'Open the console at 127.0.0.1 or localhost.');
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new Problem('forbidden', 'No other page may use the console.');
  }
}

/** The console of a local server. Its link acts as the admin, and a visitor may bring a token. */
export function localConsole(url: string, adminToken: string, key: string): Site {
  const clientWith = (token: string) => new Sluice({ url, token });
  return consoleSite({ client: clientWith(adminToken), clientWith, key });
}
