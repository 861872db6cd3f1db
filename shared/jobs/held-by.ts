import type { HeldBy } from '../api/fields.ts';
import { plural } from '../core/quantities.ts';

/**
 * Which of two limits that held one query, in this order, its history keeps. A higher limit would not
 * have lifted a pause or a cap, so those come first. Of equals, the earlier stands.
 */
export function mainLimit(earlier: HeldBy | undefined, later: HeldBy | undefined) {
  return weightOf(later) > weightOf(earlier) ? later : earlier;
}

const weights = { pause: 4, user: 3, queue: 2, capacity: 2 };

function weightOf(heldBy: HeldBy | undefined): number {
  if (!heldBy) return 0;
  return heldBy.behindOthers ? 1 : weights[heldBy.kind];
}

/** Where a limit is set in the configuration. */
export function pathOf({ kind, name }: HeldBy): string {
  if (kind === 'capacity') return `capacities.${name}.limit`;
  return `queues.${name}.${kind === 'user' ? 'perUserLimit' : 'limit'}`;
}

const owners = {
  user: "its user's cap",
  queue: "its queue's limit",
  capacity: "a shared capacity's limit",
};

/** Completes "It was held by". It has no names, since a bundle may have to hide those. */
export function limitInWords({ kind, limit, behindOthers }: HeldBy): string {
  if (kind === 'pause') return 'a pause of its queue';
  if (behindOthers) return 'those ahead of it in line';
  return `${owners[kind]} of ${plural(limit, 'slot')}`;
}

/** The setting to change, if one was full. */
export function settingOf(heldBy: HeldBy | undefined): string | undefined {
  return heldBy && heldBy.kind !== 'pause' && !heldBy.behindOthers ? pathOf(heldBy) : undefined;
}

/** What held an attempt, in sentences, or `undefined` if that is not known. */
export function describeHold(attempt: { heldBy?: HeldBy; limitsChanged?: boolean }) {
  const { heldBy, limitsChanged } = attempt;
  if (!heldBy) return undefined;
  const setting = settingOf(heldBy);
  const held = `It was held by ${limitInWords(heldBy)}${setting ? ` (${setting})` : ''}.`;
  return limitsChanged && heldBy.kind !== 'pause'
    ? `${held} A pause or a change of limits came while it waited, and may have held it too.`
    : held;
}
