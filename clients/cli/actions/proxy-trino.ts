import { addressOfUrl } from '../../proxy/core/address.ts';
import type { ProxyOptions } from '../../proxy/core/proxy.ts';
import { startTrinoAdapter, type TrinoOptions } from '../../proxy/trino/trino-adapter.ts';
import type { ServerOptions } from '../connect.ts';
import { runProxy } from './proxy.ts';

export function proxyTrino(options: ProxyOptions & TrinoOptions & ServerOptions): Promise<void> {
  return runProxy(options, addressOfUrl(options.upstream), (context) =>
    startTrinoAdapter(context, options),
  );
}
