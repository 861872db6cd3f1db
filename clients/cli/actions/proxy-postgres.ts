import { type PostgresOptions, startPostgresAdapter } from '../../proxy/postgres/adapter.ts';
import type { ServerOptions } from '../connect.ts';
import { runProxy } from './proxy.ts';

export function proxyPostgres(options: PostgresOptions & ServerOptions): Promise<void> {
  return runProxy(options, options.upstream, (context) => startPostgresAdapter(context, options));
}
