import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { QueryResults } from './results.ts';

/** Trino's own limit. A client's prepared statements all travel in headers. */
export const maxHeaderBytes = 2 * 2 ** 20;

/** Trino answers a poll within a second or so, unless it is in trouble. */
const silenceMs = 120_000;
/** Shorter than Trino's own, so that no request is sent on a connection that it is closing. */
const idleMs = 30_000;

export interface Call {
  method?: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body?: Buffer | string;
}

export interface Answer {
  status: number;
  body: Buffer;
}

/** The Trino behind the proxy. */
export class Upstream {
  readonly #url: URL;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(url: URL, ca?: Buffer) {
    this.#url = url;
    this.#client = url.protocol === 'https:' ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true, timeout: idleMs, ca });
  }

  get usesTls(): boolean {
    return this.#client === https;
  }

  /** Resolves when the reply's headers have come. The caller must read its body. */
  send({ method, path, headers, body }: Call): Promise<IncomingMessage> {
    const limits = { maxHeaderSize: maxHeaderBytes, timeout: silenceMs };
    const options = { method, path, headers, agent: this.#agent, ...limits };
    return new Promise((resolve, reject) => {
      const request = this.#client.request(this.#url, options, resolve).on('error', reject);
      request.on('timeout', () => request.destroy(new Error('it did not answer in time')));
      // Node would send the body of a GET or a DELETE with no length, as if it were another request.
      if (body?.length) request.setHeader('content-length', Buffer.byteLength(body));
      request.end(body);
    });
  }

  /** A call of the proxy's own, whose reply is read whole. */
  async ask(call: Call): Promise<Answer> {
    const reply = await this.send(call);
    return { status: reply.statusCode ?? 0, body: await readAll(reply, maxAnswerBytes) };
  }

  /** Runs a small statement of the proxy's own as a client would, and gives its rows or its error. */
  async run(
    sql: string,
    headers: OutgoingHttpHeaders,
  ): Promise<Pick<QueryResults, 'data' | 'error'>> {
    // With these, rows would come as links to storage, and the statement would be in another charset.
    const { 'x-trino-query-data-encoding': _, 'content-type': __, ...plain } = headers;
    let call: Call = { method: 'POST', path: '/v1/statement', headers: plain, body: sql };
    const data: unknown[][] = [];
    for (;;) {
      const page = await this.results(call);
      data.push(...(page.data ?? []));
      if (!page.nextUri) return { data, error: page.error };
      call = { path: pathOf(page.nextUri), headers: plain };
    }
  }

  async results(call: Call): Promise<QueryResults> {
    const { status, body } = await this.ask(call);
    if (status !== 200) throw new Error(`it answered ${status}`);
    return JSON.parse(body.toString());
  }

  close(): void {
    this.#agent.destroy();
  }
}

/** As much as Sluice takes of a profile. */
export const maxAnswerBytes = 200 * 2 ** 20;

/** Only the path of a link is used, so the proxy never calls any server but its upstream. */
export const pathOf = (uri: string) => uri.replace(/^https?:\/\/[^/]*/, '');

export class TooLarge extends Error {}

export async function readAll(chunks: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer> {
  const read: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new TooLarge(`it sent more than ${maxBytes} bytes`);
    read.push(chunk);
  }
  return Buffer.concat(read);
}
