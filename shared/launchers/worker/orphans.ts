import { parentOf } from '../../pools/slots/rules/ids.ts';
import { foundIn } from '../../pools/slots/rules/slot.ts';
import type { Started } from '../launcher.ts';
import type { LauncherContext } from './context.ts';

/**
 * Stops an engine that its slot does not hold, or holds under another handle, and says whether it did.
 *
 * The slot is read after the engine was seen. An engine is started only once it is in its slot, and never
 * comes back to it, so one that is missing then has gone for good.
 */
export async function stopIfOrphan(context: LauncherContext, { engineId, handle }: Started) {
  const engine = foundIn(await context.store.get(parentOf(engineId)), engineId)?.engine;
  if (engine && (engine.handle ?? handle) === handle) return false;
  await context.launcher.stop(handle);
  context.log.info('engine stopped', { engineId });
  return true;
}
