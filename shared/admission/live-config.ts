import type { Config } from '../config/config.ts';
import { type Change, configChanges } from '../config/config-changes.ts';
import { type ConfigState, ConfigStore, type Pause } from '../config/config-store.ts';
import { mapLimited } from '../core/map-limited.ts';
import { Problem } from '../core/problem.ts';
import { configWarnings } from '../routing/config-warnings.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { tooContended } from './contention.ts';
import type { GateKeeper } from './gate-keeper.ts';
import { gatePolicies, policyOfGate, policyOfQueue } from './gate-policy.ts';
import { findQueue, queueStatus } from './queue-status.ts';
import { upgradeGate } from './upgrade-gate.ts';

export interface Replacement {
  config: Config;
  author: string;
  /** The version that it is based on. Without one, it replaces whatever is in force. */
  basedOn?: number;
  dryRun?: boolean;
}

export interface Replaced {
  version: number;
  changes: Change[];
  warnings: string[];
}

const maxTries = 10;
const gatesAtOnce = 16;
const movePauseMs = 60_000;

/** Changes the configuration, and has the gates obey it before it answers. */
export class LiveConfig {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;
  readonly #store: ConfigStore;

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#keeper = keeper;
    this.#store = new ConfigStore(stores.table);
  }

  /** Replaces the document for an admin. */
  async replace(replacement: Replacement): Promise<Replaced> {
    const state = await this.#stores.config.reload();
    if (state.managed && !replacement.dryRun) {
      throw new Problem(
        'config-managed',
        'The deployment owns the configuration. Change it there.',
      );
    }
    return this.#replace(replacement, state.managed);
  }

  /**
   * Applies the document that a server was started or deployed with, if it differs. With `managed`,
   * admins can no longer replace it. Without a document, the one in force stays.
   */
  async adopt({
    config,
    author,
    managed,
  }: {
    config?: Config;
    author: string;
    managed: boolean;
  }): Promise<string[]> {
    const state = await this.#stores.config.reload();
    const wanted = config ?? state.config;
    if (managed !== state.managed || configChanges(state.config, wanted).length > 0) {
      await this.#replace({ config: wanted, author }, managed);
    }
    return configWarnings(wanted);
  }

  async pause(pause: Pause): Promise<void> {
    await this.#changePauses((state) => {
      findQueue(state, pause.queue);
      return [...state.pauses.filter(({ queue }) => queue !== pause.queue), pause];
    });
    await this.#catchUp(pause.queue);
  }

  async resume(name: string): Promise<void> {
    await this.#changePauses((state) => {
      findQueue(state, name);
      return state.pauses.filter(({ queue }) => queue !== name);
    });
    await this.#catchUp(name);
  }

  /** Lifts the pauses that Sluice made for itself, of those that are due by this time. */
  async liftOwnPauses(dueBy: number): Promise<void> {
    await this.#changePauses(({ pauses }) =>
      pauses.filter(({ until = Infinity }) => until > dueBy),
    );
  }

  async #replace(
    { config, author, basedOn, dryRun }: Replacement,
    managed: boolean,
  ): Promise<Replaced> {
    for (let tries = 0; tries < maxTries; tries++) {
      const state = await this.#stores.config.reload();
      if (basedOn !== undefined && basedOn !== state.version) {
        const cause = `${state.author} has changed the configuration since you read it.`;
        throw new Problem('stale-config', `${cause} Read it again, and redo your change.`);
      }
      const report = {
        changes: configChanges(state.config, config),
        warnings: configWarnings(config),
      };
      const moving = movingQueues(state, config);
      const busy = await this.#busyQueues(moving);
      if (dryRun) {
        return { ...report, version: state.version, warnings: [...report.warnings, ...busy] };
      }
      if (busy.length > 0) throw new Problem('queue-busy', busy.join('; '));

      const emptied = await this.#keepEmpty(state, moving, author);
      const version = state.version + 1;
      const pauses = state.pauses.filter(
        ({ queue, until }) => !until && Object.hasOwn(config.queues, queue),
      );
      const savedAt = this.#stores.clock.now();
      if (
        emptied &&
        (await this.#commit(emptied, { config, author, savedAt, managed, version, pauses }))
      ) {
        return { ...report, version };
      }
      if (moving.length > 0) await this.liftOwnPauses(Number.MAX_SAFE_INTEGER);
    }
    throw tooContended('The configuration');
  }

  /**
   * Shuts the queues that are to change gates, and checks that they are still empty. Otherwise a server
   * that has not heard of the change could grant from the old gate, while others grant from the new.
   */
  async #keepEmpty(
    state: ConfigState,
    moving: string[],
    by: string,
  ): Promise<ConfigState | undefined> {
    if (moving.length === 0) return state;
    const until = this.#stores.clock.now() + movePauseMs;
    const added = moving
      .filter((name) => !state.pauses.some(({ queue }) => queue === name))
      .map((queue) => ({ queue, by, reason: 'the configuration is moving it', until }));
    const shut = await this.#commit(state, { pauses: [...state.pauses, ...added] });
    await mapLimited(moving, gatesAtOnce, (queue) => this.#catchUp(queue));
    return (await this.#busyQueues(moving)).length === 0 ? shut : undefined;
  }

  async #busyQueues(names: string[]): Promise<string[]> {
    const statuses = await mapLimited(names, gatesAtOnce, (name) =>
      queueStatus(this.#stores, name),
    );
    return statuses
      .filter(({ running, queued }) => running + queued > 0)
      .map(
        ({ name, running, queued }) =>
          `queues.${name}: has ${running} running and ${queued} waiting, and must be empty to be removed or to change capacity`,
      );
  }

  async #changePauses(change: (state: ConfigState) => Pause[]): Promise<void> {
    for (let tries = 0; tries < maxTries; tries++) {
      const state = await this.#stores.config.reload();
      const pauses = change(state);
      const isSame =
        pauses.length === state.pauses.length && pauses.every((p) => state.pauses.includes(p));
      if (isSame || (await this.#commit(state, { pauses }))) return;
    }
    throw tooContended('The configuration');
  }

  /** For a change that an earlier call committed, and may have failed to carry to the gate. */
  async #catchUp(queue: string): Promise<void> {
    const { gate } = policyOfQueue(await this.#stores.config.current(), queue);
    await upgradeGate(this.#stores, gate);
    await this.#keeper.refill(gate);
  }

  /** Stores the next state, unless another change came first, and carries it to the gates that it affects. */
  async #commit(
    previous: ConfigState,
    change: Partial<ConfigState>,
  ): Promise<ConfigState | undefined> {
    const next = { ...previous, ...change, revision: previous.revision + 1 };
    if (!(await this.#store.replace(previous, next, this.#stores.random.id()))) return undefined;
    await this.#stores.config.reload();
    const gates = new Set([...gatePolicies(previous).keys(), ...gatePolicies(next).keys()]);
    const affected = [...gates].filter(
      (gate) => policyOfGate(previous, gate).id !== policyOfGate(next, gate).id,
    );
    await mapLimited(affected, gatesAtOnce, async (gate) => {
      await upgradeGate(this.#stores, gate, next.revision);
      await this.#keeper.refill(gate);
    });
    return next;
  }
}

/** The queues that a new document removes, or gives another gate. */
function movingQueues(state: ConfigState, config: Config): string[] {
  const next = { ...state, config };
  return Object.keys(state.config.queues).filter(
    (queue) =>
      !Object.hasOwn(config.queues, queue) ||
      policyOfQueue(state, queue).gate !== policyOfQueue(next, queue).gate,
  );
}
