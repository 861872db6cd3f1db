import { type PoolSettings, poolSettingsFor } from '../../config/pool-settings.ts';
import { maxEnginesInSlot } from '../../pools/acquire/rules/choice.ts';
import { place } from '../../pools/acquire/rules/placement.ts';
import { engineId } from '../../pools/slots/rules/ids.ts';
import {
  type Engine,
  later,
  type Slot,
  type SlotName,
  servingEngine,
} from '../../pools/slots/rules/slot.ts';
import type { Tenant } from '../../pools/slots/rules/tenants.ts';
import type { Warm } from '../definitions.ts';
import type { LauncherContext } from './context.ts';

/** With no session waiting, only cleanups look at a launch, and two may be two minutes apart. */
const minLockSeconds = 180;

/** The first slots of each warm tenant's pool, placed as its sessions are. */
export function warmSlotsOf(engineType: string, warm: Warm[], pools: PoolSettings) {
  const slots = warm.flatMap(({ user, group, engines, poolName, subdomain }) => {
    const settings = user ? poolSettingsFor(pools, user) : pools;
    const isPool = settings.size > 0 || engines > 1 || poolName !== undefined;
    const tenant = tenantOf(user, group);
    const { shareLevel } = tenant;
    const poolSize = isPool ? engines : 0;
    const request = { shareLevel, engineType, poolSize, poolName, subdomain, sessionId: '' };
    return place(request, tenant, settings).slots;
  });
  return new Map(slots.map((slot) => [slot.id, slot]));
}

function tenantOf(user?: string, group?: string): Tenant {
  if (user) return { kind: 'user', name: user, shareLevel: 'USER' };
  if (group) return { kind: 'group', name: group, shareLevel: 'GROUP' };
  return { kind: 'server', name: 'server', shareLevel: 'SERVER' };
}

/** Takes the lock of a warm slot that needs an engine. It counts against no user's cap. */
export async function lockWarmSlot(context: LauncherContext, name: SlotName, seen?: Slot) {
  const { store, clock, random, metrics, log, poolSettings } = context;
  const now = clock.now();
  const mustWait = now < (seen?.failure?.retryAt ?? 0) || seen?.engines.length === maxEnginesInSlot;
  if (servingEngine(seen) || mustWait) return undefined;
  const engine: Engine = {
    id: engineId(name.id, random.id()),
    state: 'launching',
    user: 'sluice',
    sessionId: 'warm',
    launchedAt: now,
    expiresAt: later(now, Math.max(poolSettings.launchTimeoutSeconds, minLockSeconds)),
    sessions: {},
    usedAt: now,
    isManaged: true,
    isClaimed: true,
    isWarm: true,
  };
  const slot = await store.lock(name, seen, engine);
  if (!slot) return undefined;
  metrics.record('Launches', 1);
  log.info('engine launching', { engineId: engine.id, user: engine.user });
  return { slot, engine };
}
