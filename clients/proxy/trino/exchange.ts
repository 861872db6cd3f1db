import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { TLSSocket } from 'node:tls';
import type { QueryResults } from './results.ts';
import { maxAnswerBytes, readAll, type Upstream } from './upstream.ts';

/** What the proxy learns from a page that it relays. */
export type PageEnd = Pick<QueryResults, 'nextUri' | 'error'>;

/** Trino starts each page with its links, so the rest can pass unread. */
const start = /^\{(?:"(?:id|infoUri|partialCancelUri)":"[^"]*",)*(?:"nextUri":"([^"]*)")?/;
const startBytes = 2048;
const originOfLink = /https?:\/\/[^/"]*(?=\/v1\/statement\/|\/ui\/query\.html)/g;

/** One request of a client, and the ways to answer it. */
export class Exchange {
  readonly method: string;
  readonly path: string;
  /** The path without its parameters. */
  readonly pathname: string;
  /** As Trino is to get them. */
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer;
  readonly response: ServerResponse;
  /** Where the client is to send its next request. */
  readonly #origin: string;
  readonly #upstream: Upstream;

  constructor(
    request: IncomingMessage,
    body: Buffer,
    response: ServerResponse,
    { upstream, advertise }: { upstream: Upstream; advertise?: URL },
  ) {
    const usesTls = request.socket instanceof TLSSocket;
    this.method = request.method ?? '';
    this.path = request.url ?? '';
    this.pathname = this.path.replace(/\?.*/, '');
    this.body = body;
    this.response = response;
    this.#origin = advertise?.origin ?? originOf(request, usesTls);
    this.#upstream = upstream;
    this.headers = endToEnd(request);
    delete this.headers['content-length'];
    // Trino builds its links from `Host`, but over TLS it may refuse one that its certificate lacks.
    if (upstream.usesTls) delete this.headers.host;
    else {
      this.headers.host = request.headers.host ?? '';
      if (usesTls) this.headers['x-forwarded-proto'] = 'https';
    }
  }

  /** Passes the request on. Only a reply that is not compressed can be read on its way. */
  forward({ path = this.path, readable = false } = {}): Promise<IncomingMessage> {
    const headers = readable ? this.plainHeaders : this.headers;
    return this.#upstream.send({ method: this.method, path, headers, body: this.body });
  }

  get plainHeaders(): OutgoingHttpHeaders {
    return { ...this.headers, 'accept-encoding': 'identity' };
  }

  async relay(reply: IncomingMessage): Promise<void> {
    this.response.writeHead(reply.statusCode ?? 502, endToEnd(reply));
    await this.#stream(reply);
  }

  /** Relays a page byte for byte, but for where its links point. `note` hears of it before the client. */
  async relayPage(reply: IncomingMessage, note?: (end: PageEnd) => void): Promise<void> {
    if (reply.statusCode !== 200 || this.method === 'HEAD') return this.relay(reply);
    let bytes = await readStart(reply);
    const [links = '', nextUri] = start.exec(bytes.toString('latin1', 0, startBytes)) ?? [];
    if (!nextUri) bytes = Buffer.concat([bytes, await readAll(reply, maxAnswerBytes)]);
    note?.(nextUri ? { nextUri } : JSON.parse(bytes.toString()));

    const ours = this.#withOurLinks(links);
    const headers = endToEnd(reply);
    const length = Number(reply.headers['content-length']);
    if (length) headers['content-length'] = length + ours.length - links.length;
    this.response.writeHead(200, headers).write(ours, 'latin1');
    if (reply.readableEnded) return void this.response.end(bytes.subarray(links.length));
    this.response.write(bytes.subarray(links.length));
    await this.#stream(reply);
  }

  /** Answers with JSON that the proxy has made, and with the headers of any reply that it stands for. */
  json(document: object, inPlaceOf?: IncomingMessage): void {
    const text = this.#withOurLinks(JSON.stringify(document));
    const ours = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) };
    this.response.writeHead(200, { ...(inPlaceOf && endToEnd(inPlaceOf)), ...ours }).end(text);
  }

  #withOurLinks(text: string): string {
    return text.replace(originOfLink, () => this.#origin);
  }

  async #stream(reply: IncomingMessage): Promise<void> {
    // If either side breaks off, both are closed, which is all that the other can be told.
    await pipeline(reply, this.response).catch(() => {});
  }
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}

async function readStart(reply: IncomingMessage): Promise<Buffer> {
  let bytes: Buffer = Buffer.alloc(0);
  for await (const chunk of reply.iterator({ destroyOnReturn: false })) {
    bytes = bytes.length === 0 ? chunk : Buffer.concat([bytes, chunk]);
    if (bytes.length >= startBytes) break;
  }
  return bytes;
}

/** The address that the client used, which a load balancer may have passed on in headers. */
function originOf({ headers }: IncomingMessage, usesTls: boolean): string {
  const first = (value: string | string[] = '') => /^[\w.:[\]-]+/.exec(String(value))?.[0];
  const isSecure = usesTls || first(headers['x-forwarded-proto']) === 'https';
  const host = first(headers['x-forwarded-host']) ?? first(headers.host) ?? 'localhost';
  return `${isSecure ? 'https' : 'http'}://${host}`;
}

const ofOneConnection =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

function endToEnd({ headersDistinct }: IncomingMessage): OutgoingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headersDistinct).filter(([name]) => !ofOneConnection.test(name)),
  );
}

/** The first value of a header, as Trino reads it. */
export function headerOf(headers: OutgoingHttpHeaders, name: string): string | undefined {
  return String([headers[name]].flat()[0] ?? '').trim() || undefined;
}
