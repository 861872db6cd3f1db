import type { EngineRequest } from '../../../api/pool-schemas.ts';
import type { PoolSettings } from '../../../config/pool-settings.ts';
import { Problem } from '../../../core/problem.ts';
import { poolId, slotId, tenantId } from '../../slots/rules/ids.ts';
import type { SlotName } from '../../slots/rules/slot.ts';
import type { Tenant } from '../../slots/rules/tenants.ts';

/** Where a session may go: a pool, or one slot. */
export interface Placement {
  /** The size in force, also where a subdomain bypasses the pool. */
  poolSize: number;
  /** By index. Never empty. */
  slots: SlotName[];
  pool?: { id: string; policy: PoolSettings['policy']; targetSessions: number };
}

/** Resolves a request as Kyuubi does: the caller's word, then the user's settings, then the server's. */
export function place(
  request: EngineRequest & { sessionId: string },
  tenant: Tenant,
  settings: PoolSettings,
): Placement {
  assertFitsLevel(request);
  const { engineType, host } = request;
  const { shareLevel } = tenant;
  const owner = tenantId(tenant.kind, tenant.name);
  const space = [shareLevel, engineType, host ?? ''].join('/');
  const named = (subdomain: string): SlotName => {
    const id = slotId(owner, space, subdomain);
    return { id, shareLevel, engineType, tenant: tenant.name, host, subdomain };
  };
  if (shareLevel === 'CONNECTION') return { poolSize: 0, slots: [named(request.sessionId)] };

  const poolSize = Math.max(0, Math.min(request.poolSize ?? settings.size, settings.sizeThreshold));
  if (poolSize === 0 || (request.subdomain !== undefined && !settings.ignoreSubdomain)) {
    return { poolSize, slots: [named(request.subdomain ?? 'default')] };
  }
  const poolName = request.poolName ?? settings.name;
  return {
    poolSize,
    slots: Array.from({ length: poolSize }, (_, index) => named(`${poolName}-${index}`)),
    pool: {
      id: poolId(owner, space, poolName),
      policy: request.policy ?? settings.policy,
      targetSessions: request.targetSessions ?? settings.targetSessions,
    },
  };
}

function assertFitsLevel({ shareLevel, host, group }: EngineRequest): void {
  if ((shareLevel === 'SERVER_LOCAL') !== (host !== undefined)) {
    throw new Problem('invalid-request', 'host: send it with SERVER_LOCAL, and only with that');
  }
  if (group !== undefined && shareLevel !== 'GROUP') {
    throw new Problem('invalid-request', 'group: send it only with the share level GROUP');
  }
}
