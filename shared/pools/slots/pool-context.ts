import type { PoolSettings } from '../../config/pool-settings.ts';
import type { Platform } from '../../platform/platform.ts';
import type { SlotStore } from './slot-store.ts';
import type { SlotWatch } from './slot-watch.ts';
import type { Workers } from './workers.ts';

/** What one call to the pools works with. */
export interface PoolContext extends Platform {
  store: SlotStore;
  watch: SlotWatch;
  /** Absent in a deployment without launchers. */
  workers?: Workers;
  /** As they stood when the call began. */
  poolSettings: PoolSettings;
}
