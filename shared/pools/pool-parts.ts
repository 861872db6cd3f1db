import type { ConfigSource } from '../config/config-source.ts';
import type { PoolSettings } from '../config/pool-settings.ts';
import type { Platform } from '../platform/platform.ts';
import { EngineCap } from './acquire/engine-cap.ts';
import { Turns } from './acquire/polling-counters.ts';
import { Upkeep } from './slots/slot-keeper.ts';
import { SlotStore } from './slots/slot-store.ts';
import { SlotWatch } from './slots/slot-watch.ts';

/** What the pool services of one process share. */
export interface PoolParts extends Platform {
  store: SlotStore;
  watch: SlotWatch;
  upkeep: Upkeep;
  turns: Turns;
  cap: EngineCap;
  withSettings<Result>(work: (settings: PoolSettings) => Promise<Result>): Promise<Result>;
}

export function poolParts(platform: Platform, config: ConfigSource): PoolParts {
  const { table, clock } = platform;
  const store = new SlotStore(table);
  const watch = new SlotWatch(store, clock);
  const upkeep = new Upkeep(platform, store, watch);
  return {
    ...platform,
    store,
    watch,
    upkeep,
    turns: new Turns(table),
    cap: new EngineCap(platform, store, upkeep),
    withSettings: (work) => config.using((state) => work(state.config.pools)),
  };
}
