import { Agent, createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';

/**
 * A loopback proxy in front of a store. It lists what passes in `requests`, and each request goes
 * through `proxy.intercept(request, forward)`, which may delay it, repeat it or answer in its place.
 * An interceptor that returns nothing drops the connection.
 */
export async function startStoreProxy(target) {
  const agent = new Agent({ keepAlive: true });
  const proxy = { url: '', requests: [], intercept: (_request, forward) => forward(), stop };

  const server = createServer(async (incoming, outgoing) => {
    try {
      const body = await buffer(incoming);
      const action = incoming.headers['x-amz-target']?.split('.')[1] ?? incoming.method;
      const label = incoming.headers['x-sluice-write'];
      const seen = { action, label, path: incoming.url, text: body.toString() };
      proxy.requests?.push(seen);
      const reply = await proxy.intercept(seen, () => forward(incoming, body));
      if (reply) outgoing.writeHead(reply.status, reply.headers).end(reply.body);
      else outgoing.destroy();
    } catch {
      outgoing.destroy();
    }
  });

  async function forward({ method, url: path, headers }, body) {
    const reply = await new Promise((resolve, reject) => {
      request(target, { method, path, headers, agent }, resolve).on('error', reject).end(body);
    });
    return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
  }

  function stop() {
    agent.destroy();
    return stopListening(server);
  }

  proxy.url = await listenOnLoopback(server, 0);
  return proxy;
}

/** An error as DynamoDB sends it. */
export function dynamoError(status, type) {
  return {
    status,
    headers: { 'content-type': 'application/x-amz-json-1.0' },
    body: JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${type}`, message: type }),
  };
}
