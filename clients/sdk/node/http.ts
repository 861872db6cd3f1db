import http from 'node:http';
import https from 'node:https';
import { onAbort } from '../timing.ts';
import type { HttpReply, Transport } from '../transport.ts';

/** Node's own agents drop an idle connection after 5 s, which is sooner than the next renewal. */
const keptAlive = { keepAlive: true, timeout: 60_000 };
const plain = { request: http.request, agent: new http.Agent(keptAlive) };
const secure = { request: https.request, agent: new https.Agent(keptAlive) };

/** A transport on `node:http`, which takes a fraction of the CPU that `fetch` does for each call. */
export const nodeTransport: Transport = ({ url, method, headers, body }, signal) =>
  new Promise<HttpReply>((resolve, reject) => {
    const { request, agent } = url.startsWith('https:') ? secure : plain;
    const outgoing = request(url, { method, headers, agent }, (response) => {
      const parts: Buffer[] = [];
      response.on('data', (part) => parts.push(part)).on('error', reject);
      response.on('end', () => {
        resolve({
          status: response.statusCode ?? 0,
          headers: response.headers as HttpReply['headers'],
          text: Buffer.concat(parts).toString(),
        });
      });
    });
    outgoing.on('error', reject).end(body);
    onAbort(signal, () => outgoing.destroy(new Error('aborted')));
  });
