import { shownError } from '../../pools/engines/rules/engine-token.ts';
import { parentOf } from '../../pools/slots/rules/ids.ts';
import { type Found, hasLapsed } from '../../pools/slots/rules/slot.ts';
import { failEngine } from '../../pools/slots/transitions.ts';
import { LaunchRefused, launchOf, maxStartMs } from '../launcher.ts';
import type { LauncherContext } from './context.ts';
import { stopIfOrphan } from './orphans.ts';

/** For the steps between noting a start and calling the launcher. A slower worker gives up. */
const maxPreparationMs = 15_000;

/**
 * Starts a launching engine that has no handle yet.
 *
 * A worker may die with its call under way, and the engine may be ended meanwhile. So each start is first
 * noted in the slot, and a successor waits until it can take no more effect. Then it stops what it left.
 */
export async function startEngine(context: LauncherContext, found: Found): Promise<void> {
  const { store, clock, launcher } = context;
  const { slot, engine } = found;
  const begunAt = clock.now();
  const isRepeat = slot.start?.engineId === engine.id;
  if (slot.start && !isRepeat && !hasLapsed(slot.start.endsAt, begunAt)) return;
  const endsAt = Math.max(begunAt + maxPreparationMs + maxStartMs, (slot.start?.endsAt ?? 0) + 1);
  if (!(await store.beginStart(found, endsAt))) return;

  const inSlot = (await launcher.list()).filter(({ engineId }) => parentOf(engineId) === slot.id);
  for (const started of inSlot) await stopIfOrphan(context, started);
  let handle = inSlot.find(({ engineId }) => engineId === engine.id)?.handle;
  if (clock.now() > begunAt + maxPreparationMs) return;
  try {
    handle ??= await launcher.start(launchOf(slot, engine.id));
  } catch (error) {
    if (!(error instanceof LaunchRefused)) throw error;
    await failEngine(context, found, { error: shownError(error.message) });
    // An earlier call for this engine may yet take effect.
    if (!isRepeat) await store.endStart(engine, endsAt);
    return;
  }
  if (await store.recordHandle(engine, handle)) return;
  await stopIfOrphan(context, { engineId: engine.id, handle });
  await store.endStart(engine, endsAt);
}
