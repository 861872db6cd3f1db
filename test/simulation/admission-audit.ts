import { entryKey } from '../../shared/admission/gate/entry-key.ts';
import { hasLapsed, holds } from '../../shared/admission/gate/gate.ts';
import { toGate } from '../../shared/admission/gate/gate-item.ts';
import { ownerDigest } from '../../shared/jobs/lease-id.ts';

/**
 * The ledger judges by what callers were told, but a broken promise shows there only if someone takes
 * the slot just then. These checks look at the table after each write, and so see it at once.
 */
export function auditWrites(world, ledger, capacity) {
  const keys = new Map();
  function keyOf(query) {
    const { name: jobId, user, queue } = query;
    const slots = query.slots > 1 ? query.slots : undefined;
    if (!keys.has(query))
      keys.set(
        query,
        entryKey({ jobId, owner: ownerDigest(user), queue, capacity, slots, attempt: 0 }),
      );
    return keys.get(query);
  }

  const ticketsPutAt = new Map();
  let before;
  function afterGateWrite(item) {
    const gate = toGate(item);
    for (const query of ledger.queries.filter(({ hasStopped }) => !hasStopped)) {
      checkPromiseIsBacked(world, query, gate, keyOf(query));
      if (!before) continue;
      checkHolderStays(world, query, before, gate, keyOf(query));
      if (before.tickets.has(query.queue) && !gate.tickets.has(query.queue)) {
        checkWaiterIsKept(world, query, gate, keyOf(query), ticketsPutAt);
      }
    }
    for (const id of gate.moved) ticketsPutAt.delete(id);
    before = gate;
  }

  world.afterWrite = (key, old) => {
    const item = world.table.get(key);
    if (!item || item === old) return;
    if (!old && key.pk.startsWith('tickets#')) ticketsPutAt.set(key.sk, world.time.now());
    world.check(!(item.expiresAt < old?.expiresAt), () => `${item.jobId}'s ticket lost life`);
    world.check(
      !(item.revision < old?.revision),
      () => `${key.pk} went back to an earlier revision`,
    );
    if (key.pk === (capacity ? `gate#~${capacity}` : 'gate#a')) afterGateWrite(item);
  };
}

/** Whoever was told that it holds a slot has an entry that does, and that lasts as long as was said. */
function checkPromiseIsBacked(world, { name, holdsUntil }, gate, key) {
  if (holdsUntil <= world.time.now()) return;
  const entry = gate.byKey.get(key);
  world.check(
    entry && holds(gate, entry) && entry.expiresAt >= holdsUntil,
    () => `${name} was told that it holds a slot, and the gate no longer says so`,
  );
}

/** Any release's reply may have told of a holder's slot, so it keeps that until it lapses. */
function checkHolderStays(world, { name }, before, gate, key) {
  const was = before.byKey.get(key);
  if (!was || !holds(before, was) || was.provisional) return;
  if (hasLapsed(was, world.time.now() + world.greatestSkewMs)) return;
  const entry = gate.byKey.get(key);
  world.check(entry && holds(gate, entry), () => `${name} lost a slot that had not lapsed`);
}

/**
 * A gate that forgets a waiter's ticket would let newcomers pass it. A ticket that was put after its
 * owner's last answer may still be announced.
 */
function checkWaiterIsKept(world, query, gate, key, ticketsPutAt) {
  const { name, waitsUntil, toldToWaitAt } = query;
  if (!(waitsUntil > world.time.now()) || gate.byKey.has(key)) return;
  const isForgotten = ({ sk }) => sk.endsWith(key) && ticketsPutAt.get(sk) < toldToWaitAt;
  world.check(
    !world.table.items().some(isForgotten),
    () => `${name} waits, and the gate no longer knows of it`,
  );
}

/** Once every caller has gone and all has had time to expire, one cleanup must leave nothing. */
export async function checkNothingIsLeft(world, operator) {
  world.faultRate = 0;
  await world.time.sleep(120_000);
  await operator.sweep();
  const left = world.table.items().filter(isLeftOver);
  world.check(left.length === 0, () => `left behind: ${left.map(({ pk, sk }) => `${pk} ${sk}`)}`);
  await world.time.sleep(1);
}

function isLeftOver(item) {
  if (item.pk.startsWith('tickets#') || item.pk === 'gateways') return true;
  if (item.pk.startsWith('job#')) return item.lease0.ending === undefined;
  if (!item.pk.startsWith('gate#')) return false;
  const hasGroups = Object.keys(item).some((name) => name.includes(':'));
  return (
    hasGroups ||
    item.upgradingTo !== undefined ||
    Object.keys({ ...item.entries, ...item.tickets }).length > 0
  );
}
