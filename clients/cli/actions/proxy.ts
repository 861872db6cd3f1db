import { readFile } from 'node:fs/promises';
import { createConnection } from 'node:net';
import { Logger } from '@aws-lambda-powertools/logger';
import { type Address, addressText, leadsTo } from '../../proxy/core/address.ts';
import {
  type Adapter,
  type ProxyContext,
  type ProxyOptions,
  startProxy,
} from '../../proxy/core/proxy.ts';
import { messageOf } from '../../sdk/errors.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { onEndingSignal } from '../process/signals.ts';

/** Runs a proxy until it is signalled. A second signal cuts its draining short. */
export async function runProxy(
  options: ProxyOptions & ServerOptions & { tokenFile?: string },
  upstream: Address,
  startAdapter: (context: ProxyContext) => Promise<Adapter>,
): Promise<void> {
  if (leadsTo(upstream, options.listen)) {
    throw new Error(
      "The proxy would call itself. Give the engine's address as --upstream, and another as --listen.",
    );
  }
  const { tokenFile } = options;
  const token = tokenFile ? () => readFile(tokenFile, 'utf8') : options.token;
  const log = new Logger({ serviceName: 'sluice-proxy' });
  const proxy = await startProxy(
    { connect: (keepSlots) => connect({ ...options, token, keepSlots }), log },
    options,
    startAdapter,
  );
  proxy.metrics.includeProcess();
  const hurry = new AbortController();
  let isDraining = false;
  onEndingSignal(async (signal) => {
    if (isDraining) return hurry.abort();
    isDraining = true;
    log.info('Draining.', { signal });
    await proxy.stop(hurry.signal);
    log.info('Stopped.', {});
    process.exit();
  });
  const { address, status } = proxy;
  log.info('Listening.', {
    listen: addressText(address),
    upstream: addressText(upstream),
    status: status && addressText(status),
  });
  warnIfDown(upstream, log);
}

/** A wrong address shows now, and not to the first client. The engine may yet come up, so the proxy goes on. */
function warnIfDown(upstream: Address, log: Logger): void {
  const socket = createConnection(upstream, () => socket.destroy());
  socket.on('error', (error) => {
    log.warn('The upstream cannot be reached.', { cause: messageOf(error) });
  });
}
