import { maxPoolSize } from '../../../config/pool-settings.ts';
import { digest } from '../../../core/digest.ts';
import type { Key } from '../../../platform/table.ts';

/*
 * Ids nest: an engine's id begins with its slot's, that with its pool's, that with its tenant's, and
 * that with a shard. So an id finds its item, and a pool, a tenant or everything is a range of keys.
 * Names enter only as digests of a fixed length, so any name fits and none can pass for another.
 */

/** Each kind of item lives in these few partitions, so listing all needs no index and no scan. */
export const shards = [...'0123456789abcdef'];

/** `turns` is the stored name of POLLING's counters. */
type ItemKind = 'slots' | 'turns' | 'claims';
export type TenantKind = 'user' | 'group' | 'server';

export function keyOf(kind: ItemKind, id: string): Key {
  return { pk: `pools#${kind}#${id[0]}`, sk: id };
}

export function tenantId(kind: TenantKind, name: string): string {
  const id = digest(`${kind}:${name}`, 22);
  return `${Buffer.from(id, 'base64url').toString('hex')[0]}${id}`;
}

/** `space` is all that sets a tenant's pools apart besides their names. */
export function poolId(tenant: string, space: string, poolName: string): string {
  return `${tenant}.${digest(`${space}/${poolName}`, 16)}`;
}

/** A subdomain that reads like a slot of a pool is that slot. Any other stands alone. */
export function slotId(tenant: string, space: string, subdomain: string): string {
  const [, poolName, index = ''] = /^(.+)-(0|[1-9]\d?)$/s.exec(subdomain) ?? [];
  return poolName !== undefined && Number(index) < maxPoolSize
    ? `${poolId(tenant, space, poolName)}.${index.padStart(2, '0')}`
    : `${poolId(tenant, space, `/${subdomain}`)}.xx`;
}

export function engineId(slot: string, randomId: string): string {
  return `${slot}.${digest(randomId, 16)}`;
}

const enginePattern = /^(?<slot>(?<tenant>[\da-f][\w-]{22})\.[\w-]{16}\.\w\w)\.[\w-]{16}$/;

/** `undefined` for an id that Sluice cannot have made. */
export function parseEngineId(id: string): { tenant: string; slot: string } | undefined {
  const { tenant, slot } = enginePattern.exec(id)?.groups ?? {};
  return tenant && slot ? { tenant, slot } : undefined;
}

/** The slot of an engine, or the pool of a slot. */
export function parentOf(id: string): string {
  return id.slice(0, id.lastIndexOf('.'));
}

/** Users choose their session ids, so on a shared engine the key has the user in it too. */
export function sessionKey(user: string, sessionId: string): string {
  return digest(user, 8) + sessionTag(sessionId);
}

/** How the key of any user's session with this id ends. */
export function sessionTag(sessionId: string): string {
  return digest(sessionId, 12);
}
