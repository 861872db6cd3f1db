import type { LimitChange } from '../../api/queue-routes.ts';
import type { Config } from '../../config/config.ts';
import { type Change, configChanges } from '../../config/config-changes.ts';
import type { ConfigState, Pause } from '../../config/config-store.ts';
import { storedJson } from '../../config/packed-config.ts';
import { wholeDocument } from '../../config/stored-document.ts';
import { digest } from '../../core/digest.ts';
import { Problem } from '../../core/problem.ts';
import { configWarnings } from '../../routing/config-warnings.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { tooContended } from '../contention.ts';
import { policyOfQueue } from '../gate/gate-policy.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { ConfigCommits } from './config-commits.ts';
import { withLimits } from './queue-limits.ts';
import { findQueue, queueStatuses } from './queue-status.ts';

interface Replacement {
  config: Config;
  author: string;
  /** The version that it is based on. Without one, it replaces whatever is in force. */
  basedOn?: number;
  dryRun?: boolean;
}

interface Adoption {
  config?: Config;
  author: string;
  managed: boolean;
}

interface Replaced {
  version: number;
  changes: Change[];
  warnings: string[];
}

const maxTries = 10;
const movePauseMs = 60_000;

/** Changes the configuration, and has the gates obey it before it answers. */
export class LiveConfig {
  readonly #stores: AdmissionStores;
  readonly #commits: ConfigCommits;

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#commits = new ConfigCommits(stores, keeper);
  }

  /** Replaces the document for an admin. */
  async replace(replacement: Replacement): Promise<Replaced> {
    const state = await this.#stores.config.reload();
    if (!replacement.dryRun) refuseIfManaged(state);
    return this.#replace(replacement, {});
  }

  /** Changes limits for an admin. Whatever else others change meanwhile stands. */
  changeLimits(queue: string, changes: LimitChange[], author: string): Promise<ConfigState> {
    return this.#change([queue], (state) => {
      refuseIfManaged(state);
      const document = withLimits(state, queue, changes);
      const savedAt = this.#stores.clock.now();
      return document && { ...document, author, savedAt, version: state.version + 1 };
    });
  }

  /**
   * Applies the document that a server was started or deployed with, and returns warnings. It is applied
   * once, so a restart does not undo what admins have changed since. With `managed`, they can no longer
   * replace it. Without a document, the one in force stays.
   */
  async adopt({ config, author, managed }: Adoption): Promise<string[]> {
    const state = await this.#stores.config.reload();
    const adopted = config && digest(storedJson(config), 22);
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

  /** Other admins' pauses stand. One who pauses again can only give a new reason. */
  pause({ queue, by, reason }: Pick<Pause, 'queue' | 'by' | 'reason'>): Promise<void> {
    const at = this.#stores.clock.now();
    return this.#changePauses([queue], (pauses) => {
      const lasting = pauses.filter((each) => each.queue !== queue || !each.until);
      const own = lasting.find((each) => each.queue === queue && each.by === by);
      if (!own) return [...lasting, { queue, by, at, reason: reason || undefined }];
      if (!reason || reason === own.reason) return lasting;
      return lasting.map((each) => (each === own ? { ...own, reason } : each));
    });
  }

  resume(name: string): Promise<void> {
    return this.#changePauses([name], (pauses) => pauses.filter(({ queue }) => queue !== name));
  }

  /** Lifts the pauses that Sluice made for itself, of those that are due by this time. */
  liftOwnPauses(dueBy: number): Promise<void> {
    return this.#changePauses([], (pauses) =>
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
        changes: configChanges(wholeDocument(state), config),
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
      const change = { config, later: undefined, author, savedAt, version, pauses, ...origin };
      if (emptied && (await this.#commits.commit(emptied, change))) return { ...report, version };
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
    const at = this.#stores.clock.now();
    const until = at + movePauseMs;
    const added = moving
      .filter((name) => !state.pauses.some(({ queue }) => queue === name))
      .map((queue) => ({ queue, by, at, reason: 'the configuration is moving it', until }));
    const shut = await this.#commits.commit(state, { pauses: [...state.pauses, ...added] }, moving);
    return shut && (await this.#busyQueues(moving)).length === 0 ? shut : undefined;
  }

  async #busyQueues(names: string[]): Promise<string[]> {
    return (await queueStatuses(this.#stores, names))
      .filter(({ running, keptIdle = 0, queued }) => running + keptIdle + queued > 0)
      .map(
        ({ name, running, keptIdle, queued }) =>
          `queues.${name}: has ${running} running${keptIdle ? `, ${keptIdle} kept by gateways` : ''} and ${queued} waiting, and must be empty to be removed or to change capacity`,
      );
  }

  async #changePauses(queues: string[], change: (pauses: Pause[]) => Pause[]): Promise<void> {
    await this.#change(queues, (state) => {
      const pauses = change(state.pauses);
      const isSame =
        pauses.length === state.pauses.length && pauses.every((p) => state.pauses.includes(p));
      return isSame ? undefined : { pauses };
    });
  }

  /** Even if there is nothing to change, the gates of `queues` obey the state that it returns. */
  async #change(
    queues: string[],
    changeOf: (state: ConfigState) => Partial<ConfigState> | undefined,
  ): Promise<ConfigState> {
    for (let tries = 0; tries < maxTries; tries++) {
      const state = await this.#stores.config.reload();
      for (const queue of queues) findQueue(state, queue);
      const change = changeOf(state);
      if (!change) {
        await this.#commits.catchUp(state, queues);
        return state;
      }
      const next = await this.#commits.commit(state, change, queues);
      if (next) return next;
    }
    throw tooContended('The configuration');
  }
}

function refuseIfManaged({ managed }: ConfigState): void {
  if (!managed) return;
  throw new Problem('config-managed', 'The deployment owns the configuration. Change it there.');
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
