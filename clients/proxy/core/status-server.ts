import { createServer, type Server } from 'node:http';
import type { ProxyMetrics } from './metrics.ts';

/** Serves `/health` to a load balancer, and `/metrics` to Prometheus. */
export function statusServer(metrics: ProxyMetrics, isDraining: () => boolean): Server {
  return createServer(async (request, response) => {
    const send = (status: number, type: string, body: string) =>
      response.writeHead(status, { 'content-type': type }).end(body);
    const [path] = (request.url ?? '').split('?');
    if (path === '/metrics') {
      send(200, metrics.registry.contentType, await metrics.registry.metrics());
    } else if (path === '/health') {
      const status = isDraining() ? 'draining' : 'ok';
      send(status === 'ok' ? 200 : 503, 'application/json', `${JSON.stringify({ status })}\n`);
    } else send(404, 'text/plain', 'There is only /health and /metrics.\n');
  });
}
