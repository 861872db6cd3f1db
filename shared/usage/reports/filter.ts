import { type Caller, hasRole, mayActFor } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import type { Dimension } from '../tallies/cells.ts';

export type Filter = Partial<Record<Dimension, string>>;

/** What was asked for, within what the caller may see: for a plain user, its own queries. */
export function filterFor(caller: Caller, { user, queue, shape }: Filter): Filter {
  if (user !== undefined && !mayActFor(caller, user)) {
    throw new Problem(
      'forbidden',
      "Only a service may see another user's queries. Leave out `user`.",
    );
  }
  return { user: hasRole(caller, 'service') ? user : caller.user, queue, shape };
}

export function passes(found: Filter, { user, queue, shape }: Filter): boolean {
  return (
    (user === undefined || found.user === user) &&
    (queue === undefined || found.queue === queue) &&
    (shape === undefined || found.shape === shape)
  );
}
