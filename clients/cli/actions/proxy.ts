import { readFile } from 'node:fs/promises';
import { Logger } from '@aws-lambda-powertools/logger';
import { addressText } from '../../proxy/core/address.ts';
import {
  type Adapter,
  type ProxyContext,
  type ProxyOptions,
  startProxy,
} from '../../proxy/core/proxy.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { onEndingSignal } from '../process/signals.ts';

/** Runs a proxy until it is signalled. A second signal cuts its draining short. */
export async function runProxy(
  options: ProxyOptions & ServerOptions & { tokenFile?: string },
  startAdapter: (context: ProxyContext) => Promise<Adapter>,
): Promise<void> {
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
  log.info('Listening.', { listen: addressText(address), status: status && addressText(status) });
}
