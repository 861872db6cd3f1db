import { startTrinoAdapter } from '../../clients/proxy/trino/trino-adapter.ts';
import { proxyFor } from './support.ts';

/** Starts a proxy for the Trino at `upstream`, before a test's Sluice. */
export async function trinoProxyFor(server, upstream, options = {}) {
  const settings = {
    upstream: new URL(upstream),
    clientTimeout: 300,
    loginSeconds: 60,
    // On a busy machine, a Sluice that is only slow must not count as unreachable.
    retryForMs: 10_000,
    ...options,
  };
  const proxy = await proxyFor(server, startTrinoAdapter, settings);
  const url = options.tlsCert
    ? `https://localhost:${proxy.port}`
    : `http://127.0.0.1:${proxy.port}`;
  return { ...proxy, url };
}
