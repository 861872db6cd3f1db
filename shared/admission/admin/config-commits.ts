import { type ConfigState, ConfigStore } from '../../config/config-store.ts';
import { mapLimited } from '../../core/map-limited.ts';
import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { gatePolicies, policyOfGate, policyOfQueue } from '../gate/gate-policy.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { upgradeGate, upgradeIfIdle } from '../upkeep/upgrade-gate.ts';

const gatesAtOnce = 16;

/** Stores states of the configuration, and carries them to the gates. */
export class ConfigCommits {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;
  readonly #store: ConfigStore;

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#keeper = keeper;
    this.#store = new ConfigStore(stores.table);
  }

  /**
   * Stores the next state, unless another change came first. When it returns, the gates that the change
   * affects obey it. So do those of `queues`, which an earlier call may have failed to reach.
   */
  async commit(
    previous: ConfigState,
    change: Partial<ConfigState>,
    queues: string[] = [],
  ): Promise<ConfigState | undefined> {
    const next = { ...previous, ...change, revision: previous.revision + 1 };
    if (!(await this.#store.replace(previous, next, this.#stores.random.id()))) return undefined;
    const affected = [...gatePolicies(previous).keys(), ...gatePolicies(next).keys()].filter(
      (gate) => policyOfGate(previous, gate).id !== policyOfGate(next, gate).id,
    );
    await this.#carry(next, [...affected, ...gatesOf(next, queues)], next.revision);
    return next;
  }

  /** For a state that an earlier call stored, and may have failed to carry to these queues' gates. */
  async catchUp(state: ConfigState, queues: string[]): Promise<void> {
    if (queues.length > 0) await this.#carry(state, gatesOf(state, queues), 0);
  }

  async #carry(state: ConfigState, names: string[], minRevision: number): Promise<void> {
    const stores = this.#stores;
    // The refills below go by this server's copy of the configuration.
    const [existing] = await settle([stores.gates.readMany(names), stores.config.reload()]);
    const read = new Map(existing.map((gate) => [gate.name, gate]));
    await mapLimited(new Set(names), gatesAtOnce, async (name) => {
      const gate =
        (await upgradeIfIdle(stores, read.get(name), policyOfGate(state, name), minRevision)) ??
        (await upgradeGate(stores, name, minRevision)).gate;
      stores.watch.show(gate);
      await this.#keeper.refill(name);
    });
  }
}

function gatesOf(state: ConfigState, queues: string[]): string[] {
  return queues.map((queue) => policyOfQueue(state, queue).gate);
}
