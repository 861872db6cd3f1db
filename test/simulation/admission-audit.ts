import { entryKey } from '../../shared/admission/entry-key.ts';
import { holds } from '../../shared/admission/gate.ts';
import { toGate } from '../../shared/admission/gate-item.ts';
import { ownerDigest } from '../../shared/admission/lease-id.ts';

/**
 * The ledger judges by what callers were told, but a broken promise shows there only if someone takes
 * the slot just then. These checks look at the table after each write, and so see it at once.
 */
export function auditWrites(world, ledger, capacity) {
  const keys = new Map();
  function keyOf(query) {
    const { name: jobId, user, queue } = query;
    if (!keys.has(query))
      keys.set(query, entryKey({ jobId, owner: ownerDigest(user), queue, capacity, attempt: 0 }));
    return keys.get(query);
  }

  let before;
  function afterGateWrite(item) {
    const gate = toGate(item);
    for (const query of ledger.queries.filter(({ hasStopped }) => !hasStopped)) {
      checkPromiseIsBacked(world, query, gate, keyOf(query));
      if (!before) continue;
      checkHolderStays(world, query, before, gate, keyOf(query));
      checkWaiterIsKept(world, query, before, gate, keyOf(query));
    }
    before = gate;
  }

  world.afterWrite = (key, old) => {
    const item = world.table.get(key);
    if (!item || item === old) return;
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
  if (!was || !holds(before, was) || was.provisional || was.expiresAt < world.time.now()) return;
  const entry = gate.byKey.get(key);
  world.check(entry && holds(gate, entry), () => `${name} lost a slot that had not lapsed`);
}

/** A gate that forgets a waiter's ticket would let newcomers pass it. */
function checkWaiterIsKept(world, { name, queue, waitsUntil }, before, gate, key) {
  if (!before.tickets.has(queue) || gate.tickets.has(queue) || !(waitsUntil > world.time.now()))
    return;
  const isForgotten = ({ pk, sk }) =>
    pk.startsWith('tickets#') && sk.endsWith(key) && !before.moved.has(sk);
  world.check(
    gate.byKey.has(key) || !world.table.items().some(isForgotten),
    () => `${name} waits, and the gate no longer knows of it`,
  );
}
