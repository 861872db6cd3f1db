import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { Sluice } from '../../clients/sdk/index.ts';
import { nodeTransport } from '../../clients/sdk/node/http.ts';

/**
 * A client of a test's server, which lists its requests and replies. `intercept(request, forward)` stands
 * between it and the network, and can be replaced to make faults.
 */
export function clientOf(server, caller = server.as('ann'), options = {}) {
  const network = { requests: [], replies: [], intercept: (_request, forward) => forward() };
  const transport = (request, signal) => {
    const seen = { ...request, path: new URL(request.url).pathname, signal };
    network.requests.push(seen);
    return network.intercept(seen, (changes = {}) => {
      const reply = nodeTransport({ ...request, ...changes }, signal);
      network.replies.push(reply);
      return reply;
    });
  };
  const sluice = new Sluice({ url: server.url, token: () => caller.token, transport, ...options });
  return { sluice, network };
}

/** Stops a server, and cuts every connection to its port, so that no other test's server takes it. */
export async function takeDown(server) {
  await server.stop();
  const standIn = createServer((socket) => socket.resetAndDestroy());
  await once(standIn.listen(new URL(server.url).port, '127.0.0.1'), 'listening');
  onTestFinished(() => once(standIn.close(), 'close'));
}

export function aborted(signal) {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(signal.reason);
    signal.addEventListener('abort', () => resolve(signal.reason));
  });
}

/** A promise, and the function that fulfils it. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** For `expect.poll`, on a machine that may be busy. */
export const patiently = { timeout: 30_000, interval: 25 };

export const isRenewal = ({ path }) => path === '/v1/leases/renew';
export const cutOff = () => Promise.reject(new Error('no route'));
