import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../sdk/errors.ts';
import { delay, now } from '../../sdk/timing.ts';
import { listen } from '../core/address.ts';
import type { Adapter, ProxyContext, ProxyOptions } from '../core/proxy.ts';
import { answer } from './answer.ts';
import { Exchange, sendText } from './exchange.ts';
import { OpenQueries } from './open-queries.ts';
import { Profiles } from './profiles.ts';
import { RequestBodies } from './request-bodies.ts';
import { maxHeaderBytes, Upstream } from './upstream.ts';
import { Users } from './users.ts';

export interface TrinoOptions extends Pick<ProxyOptions, 'listen' | 'maxConnections'> {
  upstream: URL;
  /** Where links point, in place of the address that the client used. */
  advertise?: URL;
  explain?: boolean;
  /** In seconds. */
  clientTimeout: number;
  loginSeconds: number;
}

/** As long as Trino's, and longer than a load balancer's. */
const keepAliveMs = 200_000;
/** How long the clients of cancelled queries get to hear why, before the proxy closes. */
const lastPagesMs = 2000;

/** Serves Trino's client protocol. */
export async function startTrinoAdapter(
  context: ProxyContext,
  options: TrinoOptions,
): Promise<Adapter> {
  const { guard, log, metrics } = context;
  const upstream = new Upstream(options.upstream, context.upstreamCa);
  const open = new OpenQueries();
  const bodies = new RequestBodies();
  const profiles = new Profiles(guard.options.sluice, log);
  const users = new Users(upstream);
  const settings = { clientTimeoutMs: options.clientTimeout * 1000, explain: !!options.explain };
  const services = { guard, upstream, users, profiles, open, ...settings };
  const route = { upstream, advertise: options.advertise };
  let isDraining = false;
  let isClosed = false;
  let requests = 0;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const wasRead = await bodies.hold(request, response, (body) => reply(request, body, response));
    if (!wasRead) metrics.refusedConnections.inc({ cause: 'bad-request' });
  }

  async function reply(request: IncomingMessage, body: Buffer, response: ServerResponse) {
    requests++;
    try {
      await answer(new Exchange(request, body, response, route), services, isDraining);
    } catch (error) {
      // The message of a failed parse would quote the reply, which may hold rows.
      const cause = error instanceof SyntaxError ? 'its reply is not JSON' : messageOf(error);
      log.warn('A call to Trino failed.', { cause });
      if (response.headersSent) response.destroy();
      else sendText(response, 502, `The proxy's call to Trino failed: ${cause}.`);
    } finally {
      requests--;
    }
  }

  async function untilIdle(ms = Number.POSITIVE_INFINITY): Promise<void> {
    for (const deadline = now() + ms; !isClosed && now() < deadline; await delay(50)) {
      open.sweep();
      if (open.isEmpty && requests === 0 && profiles.isIdle) return;
    }
  }

  const server = limitedServer(context, options).on('request', serve);
  return {
    address: await listen(server, options.listen),
    // It goes on listening, since a client may open a connection for each page.
    drain() {
      isDraining = true;
      return untilIdle();
    },
    async close() {
      await untilIdle(lastPagesMs);
      isClosed = true;
      server.close().closeAllConnections();
      open.close();
      upstream.close();
    },
  };
}

function limitedServer({ certificate, metrics }: ProxyContext, options: TrinoOptions): http.Server {
  const loginMs = Math.round(options.loginSeconds * 1000);
  const limits = {
    maxHeaderSize: maxHeaderBytes,
    headersTimeout: loginMs,
    requestTimeout: loginMs,
    connectionsCheckingInterval: Math.ceil(loginMs / 4),
    keepAliveTimeout: keepAliveMs,
  };
  const server: http.Server = certificate
    ? https.createServer({ ...limits, ...certificate, handshakeTimeout: loginMs })
    : http.createServer(limits);
  server.maxConnections = options.maxConnections;
  server.maxHeadersCount = 0;
  // A client that stops reading in the middle of a page is silent too. A poll is held for a second.
  server.timeout = options.clientTimeout * 1000 + 5000;
  const count = (cause: string) => metrics.refusedConnections.inc({ cause });
  let connections = 0;
  metrics.gauge('connections', 'Clients that are connected.', () => connections);
  return server
    .on('connection', (socket) => {
      connections++;
      socket.once('close', () => connections--);
    })
    .on('drop', () => count('too-many'))
    .on('clientError', ({ code = '' }: NodeJS.ErrnoException, socket: Duplex) => {
      if (code === 'ECONNRESET' || !socket.writable) return void socket.destroy();
      const [cause, status, text] = refusalOf(code, options);
      count(cause);
      const head = `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nConnection: close`;
      socket.end(`${head}\r\nContent-Type: text/plain\r\n\r\n${text}\n`, () => socket.destroy());
    });
}

function refusalOf(
  code: string,
  { loginSeconds }: TrinoOptions,
): [cause: string, status: number, text: string] {
  if (code.endsWith('_TIMEOUT')) {
    return ['login-timeout', 408, `The request did not arrive within ${loginSeconds} s.`];
  }
  if (code === 'HPE_HEADER_OVERFLOW') {
    return ['too-large', 431, `Headers may have at most ${maxHeaderBytes / 2 ** 20} MiB.`];
  }
  return ['not-the-protocol', 400, 'This is a proxy for Trino, and these bytes are not HTTP.'];
}
