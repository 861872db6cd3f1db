import type { PoolContext } from '../../pools/slots/pool-context.ts';
import type { SlotName } from '../../pools/slots/rules/slot.ts';
import type { Launcher } from '../launcher.ts';

/** What a worker has at hand for the engines of one type. */
export interface LauncherContext extends PoolContext {
  launcher: Launcher;
  /** The slots whose engines are kept running, by id. */
  warmSlots: Map<string, SlotName>;
}
