import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { onAbort } from '../timing.ts';
import type { HttpReply, HttpRequest, Transport } from '../transport.ts';

/** Node's own agents drop an idle connection after 5 s, which is sooner than the next renewal. */
const keptAlive = { keepAlive: true, timeout: 60_000 };
const agents = { http: new http.Agent(keptAlive), https: new https.Agent(keptAlive) };

/** A transport on `node:http`, which takes a fraction of the CPU that `fetch` does for each call. */
export const nodeTransport: Transport = (request, signal) =>
  new Promise<HttpReply>((resolve, reject) => {
    const outgoing = open(request, (response) => {
      const parts: Buffer[] = [];
      response.on('data', (part) => parts.push(part)).on('error', reject);
      response.on('end', () => {
        const headers = response.headers as HttpReply['headers'];
        resolve({
          status: response.statusCode ?? 0,
          headers,
          text: Buffer.concat(parts).toString(),
        });
      });
    });
    outgoing.on('error', reject).end(request.body);
    onAbort(signal, () => outgoing.destroy(new Error('aborted')));
  });

/** Begins a request, whose body the caller writes. */
export function open(
  { url, method, headers }: HttpRequest,
  onResponse: (response: IncomingMessage) => void,
): ClientRequest {
  return url.startsWith('https:')
    ? https.request(url, { method, headers, agent: agents.https }, onResponse)
    : http.request(url, { method, headers, agent: agents.http }, onResponse);
}
