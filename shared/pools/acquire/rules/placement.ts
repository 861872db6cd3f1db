import type { Wish } from '../../../api/pool-schemas.ts';
import type { PoolSettings } from '../../../config/pool-settings.ts';
import { Problem } from '../../../core/problem.ts';
import { poolId, slotId, tenantId } from '../../slots/rules/ids.ts';
import type { SlotName } from '../../slots/rules/slot.ts';
import type { Tenant } from '../../tenants.ts';

/** Where a session may go: a pool, or one slot. */
export interface Placement {
  /** The size in force, also where a subdomain bypasses the pool. */
  poolSize: number;
  /** By index. Never empty. */
  slots: SlotName[];
  pool?: { id: string; policy: PoolSettings['policy']; targetSessions: number };
}

/** Resolves a wish as Kyuubi does: the caller's word, then the user's settings, then the server's. */
export function place(
  wish: Wish & { sessionId: string },
  tenant: Tenant,
  settings: PoolSettings,
): Placement {
  assertFitsLevel(wish);
  const { engineType, host } = wish;
  const { shareLevel } = tenant;
  const owner = tenantId(tenant.kind, tenant.name);
  const space = [shareLevel, engineType, host ?? ''].join('/');
  const named = (subdomain: string): SlotName => {
    const id = slotId(owner, space, subdomain);
    return { id, shareLevel, engineType, tenant: tenant.name, host, subdomain };
  };
  if (shareLevel === 'CONNECTION') return { poolSize: 0, slots: [named(wish.sessionId)] };

  const poolSize = Math.max(0, Math.min(wish.poolSize ?? settings.size, settings.sizeThreshold));
  if (poolSize === 0 || (wish.subdomain !== undefined && !settings.ignoreSubdomain)) {
    return { poolSize, slots: [named(wish.subdomain ?? 'default')] };
  }
  const poolName = wish.poolName ?? settings.name;
  return {
    poolSize,
    slots: Array.from({ length: poolSize }, (_, index) => named(`${poolName}-${index}`)),
    pool: {
      id: poolId(owner, space, poolName),
      policy: wish.policy ?? settings.policy,
      targetSessions: wish.targetSessions ?? settings.targetSessions,
    },
  };
}

function assertFitsLevel({ shareLevel, host, group }: Wish): void {
  if ((shareLevel === 'SERVER_LOCAL') !== (host !== undefined)) {
    throw new Problem('invalid-request', 'host: send it with SERVER_LOCAL, and only with that');
  }
  if (group !== undefined && shareLevel !== 'GROUP') {
    throw new Problem('invalid-request', 'group: send it only with the share level GROUP');
  }
}
