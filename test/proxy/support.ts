import { onTestFinished } from 'vitest';
import { startProxy } from '../../clients/proxy/core/proxy.ts';
import { clientOf } from '../sdk/support.ts';

export const anyPort = { host: '127.0.0.1', port: 0 };

/** Starts a proxy in this process, before a test's Sluice, and stops it when the test ends. */
export async function proxyFor(server, startAdapter, options = {}) {
  const logs = [];
  const write = (level) => (message, fields) => logs.push({ level, message, ...fields });
  const log = { info: write('info'), warn: write('warn'), error: write('error') };
  let network;
  function connect(keepSlots) {
    const client = clientOf(server, options.caller ?? server.service, {
      retryForMs: options.retryForMs ?? 500,
      keepSlots,
    });
    network = client.network;
    network.intercept = options.intercept ?? network.intercept;
    return client.sluice;
  }
  const settings = {
    ...{ listen: anyPort, status: anyPort, whenUnavailable: 'run' },
    ...{ drainSeconds: 0, maxConnections: 5000 },
    ...options,
  };
  const proxy = await startProxy({ connect, log }, settings, (context) =>
    startAdapter(context, settings),
  );
  onTestFinished(() => proxy.stop());
  const get = (path) => fetch(`http://127.0.0.1:${proxy.status.port}${path}`);
  /** The sum of the series whose name, after `sluice_proxy_`, and labels match. */
  async function metric(name, labels = '') {
    const lines = (await (await get('/metrics')).text()).split('\n');
    return lines
      .filter((line) => line.split(/[{ ]/)[0] === `sluice_proxy_${name}` && line.includes(labels))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
  return { ...proxy, port: proxy.address.port, logs, network, get, metric };
}
