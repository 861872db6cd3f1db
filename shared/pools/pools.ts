import type { ConfigSource } from '../config/config-source.ts';
import type { Caller } from '../core/caller.ts';
import type { Platform } from '../platform/platform.ts';
import { type AcquireRequest, acquire } from './acquire/acquire.ts';
import { Engines } from './engines/engines.ts';
import { type ListRequest, listEngines } from './engines/listing.ts';
import { Sessions } from './engines/sessions.ts';
import { poolParts } from './pool-parts.ts';
import { sweepPools } from './sweep.ts';

/** Engine pools, as the handlers use them. A process makes one. */
export function createPools(platform: Platform, config: ConfigSource) {
  const parts = poolParts(platform, config);
  return {
    acquire: (caller: Caller, request: AcquireRequest) => acquire(parts, caller, request),
    engines: new Engines(parts),
    sessions: new Sessions(parts),
    list: (caller: Caller, request: ListRequest) => listEngines(parts, caller, request),
    sweep: () => sweepPools(parts),
  };
}

export type Pools = ReturnType<typeof createPools>;
