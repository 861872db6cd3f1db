import type { PoolSettings } from '../../config/pool-settings.ts';
import { settle } from '../../core/settle.ts';
import type { Pools } from '../../pools/pools.ts';
import type { PoolContext } from '../../pools/slots/pool-context.ts';
import { findEngine } from '../../pools/slots/transitions.ts';
import type { EngineTask } from '../../pools/slots/workers.ts';
import type { Warm } from '../definitions.ts';
import type { Launcher } from '../launcher.ts';
import type { LauncherContext } from './context.ts';
import { readAllSlots, sweepLauncher } from './sweep.ts';
import { stopGone, tendEngine } from './tend-engine.ts';
import { warmSlotsOf } from './warm.ts';

/** A deployment's launchers, by engine type. */
export type Launchers = Map<string, { launcher: Launcher; warm: Warm[] }>;

/**
 * Brings engines into line with their slots. It keeps nothing between tasks and never waits for an
 * engine, so any task may be cut short or run twice. See docs/pools-design.md.
 */
export function createWorker({ inContext }: Pools, launchers: Launchers) {
  const warmBySettings = new WeakMap<PoolSettings, Map<string, LauncherContext['warmSlots']>>();

  function contextFor(context: PoolContext, engineType: string): LauncherContext | undefined {
    const { launcher, warm = [] } = launchers.get(engineType) ?? {};
    if (!launcher) return undefined;
    const { poolSettings } = context;
    const known = warmBySettings.get(poolSettings) ?? new Map();
    if (!known.has(engineType)) known.set(engineType, warmSlotsOf(engineType, warm, poolSettings));
    warmBySettings.set(poolSettings, known);
    return { ...context, launcher, warmSlots: known.get(engineType) };
  }

  /** True if the engine was launching, so that another look is worthwhile. */
  async function tend(pools: PoolContext, { engineId, engineType, handle }: EngineTask) {
    const context = contextFor(pools, engineType);
    if (!context) return false;
    const found = await findEngine(context, engineId);
    if (found) await tendEngine(context, found);
    else if (handle) await stopGone(context, { engineId, handle });
    return found?.engine.state === 'launching';
  }

  async function sweep(pools: PoolContext): Promise<void> {
    const slots = await readAllSlots(pools);
    await settle(
      [...launchers.keys()].map((type) => {
        const context = contextFor(pools, type);
        return (
          context &&
          sweepLauncher(
            context,
            slots.filter(({ engineType }) => engineType === type),
          )
        );
      }),
    );
  }

  return { tend: inContext(tend), sweep: inContext(sweep) };
}

export type Worker = ReturnType<typeof createWorker>;
