import type { Config } from '../config/config.ts';
import { type Change, configChanges } from '../config/config-changes.ts';
import { type ConfigState, ConfigStore, type Pause } from '../config/config-store.ts';
import { digest } from '../core/digest.ts';
import { mapLimited } from '../core/map-limited.ts';
import { Problem } from '../core/problem.ts';
import { configWarnings } from '../routing/config-warnings.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { tooContended } from './contention.ts';
import type { GateKeeper } from './gate-keeper.ts';
import { gatePolicies, policyOfGate, policyOfQueue } from './gate-policy.ts';
import { findQueue, queueStatuses } from './queue-status.ts';
import { upgradeGate, upgradeIfIdle } from './upgrade-gate.ts';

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
    return this.#replace(replacement, {});
  }

  /**
   * Applies the document that a server was started or deployed with, and returns warnings. It is applied
   * once, so a restart does not undo what admins have changed since. With `managed`, they can no longer
   * replace it. Without a document, the one in force stays.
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
    const adopted = config && digest(JSON.stringify(config), 22);
    if (managed !== state.managed || adopted !== state.adopted) {
      return (await this.#replace({ config: config ?? state.config, author }, { managed, adopted }))
        .warnings;
    }
    const edits = configChanges(config ?? state.config, state.config);
    const kept = edits.map(
      ({ path }) => `${path}: ${state.author} has changed it, and that stands`,
    );
    return [...configWarnings(state.config), ...kept];
  }

  async pause(pause: Pause): Promise<void> {
    await this.#changePauses((state) => {
      findQueue(state, pause.queue);
      return [...state.pauses.filter(({ queue }) => queue !== pause.queue), pause];
    });
    await this.#catchUp([pause.queue]);
  }

  async resume(name: string): Promise<void> {
    await this.#changePauses((state) => {
      findQueue(state, name);
      return state.pauses.filter(({ queue }) => queue !== name);
    });
    await this.#catchUp([name]);
  }

  /** Lifts the pauses that Sluice made for itself, of those that are due by this time. */
  async liftOwnPauses(dueBy: number): Promise<void> {
    await this.#changePauses(({ pauses }) =>
      pauses.filter(({ until = Infinity }) => until > dueBy),
    );
  }

  async #replace(
    { config, author, basedOn, dryRun }: Replacement,
    origin: Partial<Pick<ConfigState, 'managed' | 'adopted'>>,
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
        (await this.#commit(emptied, { config, author, savedAt, version, pauses, ...origin }))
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
    await this.#catchUp(moving);
    return (await this.#busyQueues(moving)).length === 0 ? shut : undefined;
  }

  async #busyQueues(names: string[]): Promise<string[]> {
    return (await queueStatuses(this.#stores, names))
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

  /** For a change that an earlier call committed, and may have failed to carry to these queues' gates. */
  async #catchUp(queues: string[]): Promise<void> {
    const state = await this.#stores.config.current();
    await this.#carry(
      state,
      [...new Set(queues.map((queue) => policyOfQueue(state, queue).gate))],
      0,
    );
  }

  async #carry(state: ConfigState, names: string[], minRevision: number): Promise<void> {
    const stores = this.#stores;
    const read = new Map((await stores.gates.readMany(names)).map((gate) => [gate.name, gate]));
    await mapLimited(names, gatesAtOnce, async (name) => {
      const gate =
        (await upgradeIfIdle(stores, read.get(name), policyOfGate(state, name), minRevision)) ??
        (await upgradeGate(stores, name, minRevision)).gate;
      stores.watch.show(gate);
      await this.#keeper.refill(name);
    });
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
    await this.#carry(next, affected, next.revision);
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
