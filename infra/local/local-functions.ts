import type { Sweep } from '../../functions/lease-cleanup/handler.ts';
import type { Connection } from '../../shared/aws/client-options.ts';
import type { Platform } from '../../shared/aws/platform.ts';
import type { ConfigSource } from '../../shared/config/config-source.ts';
import type { ApiHandlers } from './gateway.ts';

/** What local mode gives an area's functions in place of Lambda's environment. */
export interface LocalEnvironment {
  platform: Platform;
  config: ConfigSource;
  s3: Connection;
  dataDir: string;
}

/** An area's functions, which share its services, and its part of the cleanup. */
export interface LocalFunctions {
  handlers: ApiHandlers;
  sweeps: Record<string, Sweep>;
}
