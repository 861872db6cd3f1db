import { Problem } from './problem.ts';

/** Someone whom API Gateway has authenticated. */
export interface Caller extends Principal {
  role: Role;
}

/** The user that a query or an engine belongs to. */
export interface Principal {
  user: string;
  groups: string[];
}

/** In rising order: each role may do all that the ones before it may. */
export const roles = ['user', 'service', 'admin'] as const;
export type Role = (typeof roles)[number];

export const roleGroups = { service: 'sluice-services', admin: 'sluice-admins' } as const;

export function callerFrom({ user, groups }: Principal): Caller {
  if (groups.includes(roleGroups.admin)) return { user, groups, role: 'admin' };
  return { user, groups, role: groups.includes(roleGroups.service) ? 'service' : 'user' };
}

export function hasRole(caller: Caller, role: Role): boolean {
  return roles.indexOf(caller.role) >= roles.indexOf(role);
}

/** Whether the caller may see and change what belongs to `owner`. */
export function mayActFor(caller: Caller, owner: string): boolean {
  return caller.user === owner || hasRole(caller, 'service');
}

/** The principal that a request is made for: the caller, unless a service names another. */
export function principalOf(caller: Caller, named: Partial<Principal>): Principal {
  if (named.user === undefined && named.groups === undefined) return caller;
  if (!hasRole(caller, 'service')) {
    throw new Problem('forbidden', 'Only a service may send `user` or `groups`. Leave them out.');
  }
  return { user: named.user ?? caller.user, groups: named.groups ?? [] };
}
