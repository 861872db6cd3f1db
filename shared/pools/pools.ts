import type { ConfigSource } from '../config/config-source.ts';
import type { Caller } from '../core/caller.ts';
import type { Platform } from '../platform/platform.ts';
import { acquire } from './acquire/acquire.ts';
import { heartbeat, register, stopped } from './engines/engine-calls.ts';
import { type ListRequest, listEngines } from './engines/listing.ts';
import { drain, evict, getEngine } from './engines/operator-calls.ts';
import { endSession, renewSession } from './engines/sessions.ts';
import type { PoolContext } from './slots/pool-context.ts';
import { SlotStore } from './slots/slot-store.ts';
import { SlotWatch } from './slots/slot-watch.ts';
import type { Workers } from './slots/workers.ts';
import { sweepPools } from './sweep.ts';

/** Engine pools, as the handlers use them. A process makes one. See docs/pools-design.md. */
export function createPools(platform: Platform, config: ConfigSource, workers?: Workers) {
  const store = new SlotStore(platform.table);
  const watch = new SlotWatch(store, platform.clock);
  const inContext =
    <Input extends unknown[], Result>(call: (c: PoolContext, ...input: Input) => Promise<Result>) =>
    (...input: Input) =>
      config.using(({ config: { pools } }) =>
        call({ ...platform, store, watch, workers, poolSettings: pools }, ...input),
      );
  return {
    /** For the workers, which act on the same slots. */
    inContext,
    acquire: inContext(acquire),
    engines: {
      register: inContext(register),
      heartbeat: inContext(heartbeat),
      stopped: inContext(stopped),
      evict: inContext(evict),
      drain: inContext(drain),
      get: inContext(getEngine),
    },
    sessions: { renew: inContext(renewSession), end: inContext(endSession) },
    list: (caller: Caller, request: ListRequest) =>
      listEngines(store, platform.clock, caller, request),
    sweep: inContext(sweepPools),
  };
}

export type Pools = ReturnType<typeof createPools>;
