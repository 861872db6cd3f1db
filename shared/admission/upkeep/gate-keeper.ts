import { SharedRuns } from '../../core/shared-runs.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { tooContended } from '../contention.ts';
import { slotsOf } from '../gate/entry-key.ts';
import { type Gate, type GateWithPolicy, hasLapsed, obeys } from '../gate/gate.ts';
import { policyOfGate } from '../gate/gate-policy.ts';
import { isRefillDue, isWorthRefilling } from '../gate/gate-rules.ts';
import { reclaimEntries } from './reclaim.ts';
import { type RefillRound, refillOnce, retireTickets } from './refill.ts';
import { upgradeGate } from './upgrade-gate.ts';

/** Enough rounds to fill the largest gate from empty. What is left falls to the next caller. */
const maxRounds = 16;
const maxAnnounceTries = 25;

/** Keeps gates moving. Any request may do this for any gate, and cleanup is only a backstop. */
export class GateKeeper {
  readonly #stores: AdmissionStores;
  readonly #upgrades: SharedRuns<GateWithPolicy>;
  readonly #reclaims: SharedRuns<number>;
  readonly #refills: SharedRuns<RefillRound & { retired: Promise<void> }>;

  constructor(stores: AdmissionStores) {
    this.#stores = stores;
    this.#upgrades = new SharedRuns((name) => upgradeGate(stores, name));
    this.#reclaims = new SharedRuns(async (name) => {
      const gate = stores.watch.recent(name);
      return gate ? reclaimEntries(stores, gate) : 0;
    });
    this.#refills = new SharedRuns(async (name) => {
      const round = await refillOnce(stores, await this.withPolicy(name));
      // The next round need not wait for these deletes, but every caller of this one does.
      const retired = retireTickets(stores, name, round.moved).catch((error) => {
        stores.log.warn('moved tickets are left for the next refill', { gate: name, error });
      });
      return { ...round, retired };
    });
  }

  /** The latest that this process has seen of a gate, once that obeys the configuration. */
  async withPolicy(name: string): Promise<GateWithPolicy> {
    const policy = policyOfGate(await this.#stores.config.current(), name);
    const gate = this.#stores.watch.recent(name);
    return gate && obeys(gate, policy) ? { gate, policy } : this.#upgrades.run(name);
  }

  /** Counts tickets that have been put. A gate that is missing or frozen is first written anew. */
  async announce(name: string, queue: string, ticketIds: string[]): Promise<Gate> {
    const { gates } = this.#stores;
    for (let tries = 0; tries < maxAnnounceTries; tries++) {
      const announced = await gates.announce(name, queue, ...ticketIds);
      if (announced) return announced;
      await gates.read(name);
      await this.withPolicy(name);
    }
    throw tooContended(name);
  }

  /** Takes out what has lapsed. If there was any, the gate is refilled. */
  async reclaim(gate: Gate): Promise<void> {
    const now = this.#stores.clock.now();
    if (!gate.entries.some((entry) => hasLapsed(entry, now))) return;
    await this.#reclaims.run(gate.name);
    await this.refill(gate.name);
  }

  /** For whoever has just taken one entry out. */
  async afterDeparture(gate: Gate, key: string): Promise<void> {
    if (gate.tickets.size === 0) return;
    const { policy } = await this.withPolicy(gate.name);
    if (!obeys(gate, policy) || isRefillDue(gate, policy, slotsOf(key)))
      await this.refill(gate.name);
  }

  /**
   * Moves tickets in for as long as a slot is free, or there is room for a batch. A round that loses to
   * another writer is tried again only if it would have moved one of `ownKeys`: the caller must not be
   * told to wait when its turn has come.
   */
  async refill(name: string, ownKeys: string[] = []): Promise<void> {
    for (let rounds = 0; rounds < maxRounds; rounds++) {
      const { gate, policy } = await this.withPolicy(name);
      if (!isWorthRefilling(gate, policy)) return;
      const { progressed, missed, retired } = await this.#refills.run(name);
      // Another call of this process that is refilling by now takes the duty over.
      const isRelieved = this.#refills.isBusy(name);
      await retired;
      if (missed?.some((key) => ownKeys.includes(key))) await this.#stores.gates.read(name);
      else if (!progressed || isRelieved) return;
    }
  }
}
