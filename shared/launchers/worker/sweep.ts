import { mapLimited } from '../../core/map-limited.ts';
import { passOverNewer } from '../../platform/stored-format.ts';
import type { PoolContext } from '../../pools/slots/pool-context.ts';
import { shards } from '../../pools/slots/rules/ids.ts';
import type { Found, Slot } from '../../pools/slots/rules/slot.ts';
import { askWorker } from '../../pools/slots/workers.ts';
import type { LauncherContext } from './context.ts';
import { stopIfOrphan } from './orphans.ts';
import { confirmRunning } from './tend-engine.ts';
import { lockWarmSlot } from './warm.ts';

/** Well under the 20 tasks a second that Fargate launches. */
const enginesAtOnce = 8;

export async function readAllSlots({ store, log }: PoolContext): Promise<Slot[]> {
  const byShard = await mapLimited(shards, shards.length, async (shard) => {
    const slots: Slot[] = [];
    for await (const page of store.under(shard, shard, passOverNewer(log))) slots.push(...page);
    return slots;
  });
  return byShard.flat();
}

/**
 * Compares what one launcher runs with the slots of its type. Both may be out of date, so they only
 * show where to look: an orphan's slot is read again, and an engine that is not listed is inspected.
 */
export async function sweepLauncher(context: LauncherContext, slots: Slot[]): Promise<void> {
  const listed = await context.launcher.list();
  const running = new Set(listed.map(({ handle }) => handle));
  const managed = slots.flatMap((slot) =>
    slot.engines.filter(({ isManaged }) => isManaged).map((engine) => ({ slot, engine })),
  );
  const held = new Set(managed.map(({ engine }) => engine.handle));
  const byId = new Map(slots.map((slot) => [slot.id, slot]));
  const isUp = ({ engine }: Found) =>
    engine.state !== 'launching' && running.has(engine.handle ?? '');

  const steps = [
    ...listed
      .filter(({ handle }) => !held.has(handle))
      .map((each) => () => stopIfOrphan(context, each)),
    ...managed.map((found) => () => (isUp(found) ? confirmRunning : askWorker)(context, found)),
    ...[...context.warmSlots.values()].map((name) => async () => {
      const found = await lockWarmSlot(context, name, byId.get(name.id));
      if (found) await askWorker(context, found);
    }),
  ];
  await mapLimited(steps, enginesAtOnce, async (step) => {
    await step().catch(passOverNewer(context.log));
  });
}
