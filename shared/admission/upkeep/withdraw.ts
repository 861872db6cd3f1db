import { gateNameOf } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, holds } from '../gate/gate.ts';
import type { Recorded } from '../records/lease-records.ts';
import { ticketRef } from '../tickets/ticket.ts';
import type { GateKeeper } from './gate-keeper.ts';

const maxTries = 5;

/**
 * Takes an ended lease's ticket or entry away, and returns the gate after that.
 *
 * Unless its owner released it, or `force` is set, an entry that holds a slot is left to expire:
 * its query may still be running. A query on a kept slot is left to its gateway, which is told.
 */
export async function withdraw(
  { gates, gateways, ticketsOf }: AdmissionStores,
  keeper: GateKeeper,
  recorded: Recorded,
  force = false,
): Promise<Gate | undefined> {
  const { ref, key, lease } = recorded;
  const name = gateNameOf(ref);
  if (lease.gateway) {
    await gateways.flagStopped(lease.gateway, ref.jobId);
    if (!force || lease.ending?.code !== 'revoked' || !lease.slotKey) return undefined;
    if (await gates.remove(name, lease.slotKey)) await keeper.refill(name);
    return undefined;
  }
  const freesSlot = force || lease.ending?.code === 'released';
  const ticket = await ticketsOf(name).delete(ticketRef(recorded));
  let gate = await gates.fence(name, { key: freesSlot ? key : undefined, discount: ticket?.queue });
  for (let tries = 0; tries < maxTries; tries++) {
    const entry = gate?.byKey.get(key);
    if (!gate || !entry || holds(gate, entry)) break;
    gate = (await gates.removeWaiter(gate, entry)) ?? (await gates.read(name));
  }
  if (gate) await keeper.refill(name);
  return gate;
}
