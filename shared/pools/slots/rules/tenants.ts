import type { EngineRequest, ShareLevel } from '../../../api/pool-schemas.ts';
import { type Caller, hasRole, type Principal, roleGroups } from '../../../core/caller.ts';
import { Problem } from '../../../core/problem.ts';
import { parseEngineId, type TenantKind, tenantId } from './ids.ts';

/** Those who share an engine. */
export interface Tenant {
  kind: TenantKind;
  name: string;
  shareLevel: ShareLevel;
}

/** Whose engine a request is for. As in Kyuubi, GROUP means USER for a user who has no group. */
export function tenantFor(
  caller: Caller,
  { user, groups }: Principal,
  request: EngineRequest,
): Tenant {
  const { shareLevel } = request;
  if (shareLevel === 'SERVER' || shareLevel === 'SERVER_LOCAL') {
    if (hasRole(caller, 'service')) return { kind: 'server', name: 'server', shareLevel };
    throw new Problem('forbidden', `Only a service may use the share level ${shareLevel}.`);
  }
  if (shareLevel !== 'GROUP') return { kind: 'user', name: user, shareLevel };
  const group = request.group ?? groups.find((name) => !carriesRole(name));
  if (group === undefined) return { kind: 'user', name: user, shareLevel: 'USER' };
  if (groups.includes(group)) return { kind: 'group', name: group, shareLevel };
  throw new Problem('forbidden', "`group` must be one of the user's groups.");
}

/** The ids of the tenants that a user is part of. */
export function tenantsOf({ user, groups }: Principal): string[] {
  return [tenantId('user', user), ...new Set(groups.map((group) => tenantId('group', group)))];
}

/** The id alone decides this, so a stranger learns nothing of an engine, not even that it exists. */
export function assertMayReach(caller: Caller, engineId: string): void {
  const tenant = parseEngineId(engineId)?.tenant;
  if (!tenant || !(hasRole(caller, 'service') || tenantsOf(caller).includes(tenant))) {
    throw noSuchEngine();
  }
}

export function noSuchEngine(): Problem {
  return new Problem('not-found', 'You have no engine with this id.');
}

function carriesRole(group: string): boolean {
  return group === roleGroups.admin || group === roleGroups.service;
}
