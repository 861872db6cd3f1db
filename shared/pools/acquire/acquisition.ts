import type { Acquired } from '../../api/pool-schemas.ts';
import { sleep } from '../../core/clock.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { newToken } from '../engines/rules/engine-token.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { engineId, sessionKey } from '../slots/rules/ids.ts';
import {
  type Engine,
  type Found,
  foundIn,
  holdsLock,
  later,
  launchEndsAt,
  liveSessions,
  type Slot,
} from '../slots/rules/slot.ts';
import { catchUp, endEngine, untilDecided } from '../slots/transitions.ts';
import { askAboutLaunch } from '../slots/workers.ts';
import { claim, makeRoom } from './engine-cap.ts';
import { readSlots } from './read-slots.ts';
import { type Call, connectAnswer, launchAnswer, waitAnswer } from './rules/answers.ts';
import { choose, type Join, type Launch, type Wait } from './rules/choice.ts';

/** An answer, or a launch to be held for, or `undefined` if the slots must be read again. */
type Outcome = Acquired | Found | undefined;

const pollMs = { least: 50, most: 500 };
const retryMs = { soon: 100, usual: 1000 };
const maxStepAsideMs = 250;

/** Answers one call. It chooses, tries the write for that choice, and chooses again if that fails. */
export class Acquisition {
  readonly #context: PoolContext;
  readonly #call: Call;
  #slots: Slot[];
  /** The engine that this call last tried to take a lock for. */
  #triedEngineId: string | undefined;
  #mayLaunch = true;
  #wasHeld = false;

  constructor(context: PoolContext, call: Call, slots: Slot[]) {
    this.#context = context;
    this.#call = call;
    this.#slots = slots;
  }

  async run(): Promise<Acquired> {
    const { clock, watch } = this.#context;
    for (;;) {
      const outcome = await untilDecided(() => this.#round());
      if ('action' in outcome) return outcome;
      const { slot, engine } = outcome;
      this.#wasHeld = true;
      // The longer a launch has taken, the less often its slot is read.
      const patientMs = Math.max(pollMs.least, (clock.now() - engine.launchedAt) / 20);
      const leftMs = Math.max(0, this.#call.holdUntil - clock.now());
      const fresh = await watch.next(slot.id, Math.min(patientMs, pollMs.most, leftMs));
      // The other slots may be stale by now, but no write is made on them without a condition.
      const others = this.#slots.filter(({ id }) => id !== slot.id);
      this.#slots = fresh ? [fresh, ...others] : others;
    }
  }

  async #round(): Promise<Outcome> {
    const { store, clock, poolSettings: settings } = this.#context;
    const { placement, launchedEngineId } = this.#call;
    const slots = await settle(this.#slots.map((slot) => catchUp(this.#context, slot)));
    this.#slots = slots.filter((slot) => slot !== undefined);
    const choice = choose({
      ...this.#call,
      slots: this.#slots,
      maxSessions: settings.maxSessionsPerEngine,
      mayLaunch: this.#mayLaunch,
      now: clock.now(),
    });
    if (!choice) {
      const limit = `A user may have ${settings.maxEnginesPerUser} engines (maxEnginesPerUser)`;
      throw new Problem('engine-limit', `${limit}. Use one that runs, or wait until one stops.`);
    }
    if (choice.step === 'wait') return this.#wait(choice);
    const outcome = await (choice.step === 'join' ? this.#join(choice) : this.#launch(choice));
    if (!outcome) this.#slots = await readSlots(store, placement, launchedEngineId);
    return outcome;
  }

  async #launch({ name, slot: seen, replaces }: Launch): Promise<Outcome> {
    const { store, clock, random, workers, poolSettings: settings } = this.#context;
    const { user, sessionId, key } = this.#call;
    // The claim enforces the cap. This look only spares the slot a lock that would be given back.
    const needsNoLook = this.#triedEngineId !== undefined || replaces?.user === user;
    this.#mayLaunch = needsNoLook || (await makeRoom(this.#context, user));
    if (!this.#mayLaunch) return undefined;
    if (seen && replaces) {
      await endEngine(this.#context, { slot: seen, engine: replaces }, 'replaced', 'silent');
      return undefined;
    }
    const now = clock.now();
    // Each try has a new id, since an earlier one may have landed although it seemed to fail.
    this.#triedEngineId = engineId(name.id, random.id());
    const engine: Engine = {
      id: this.#triedEngineId,
      state: 'launching',
      user,
      sessionId,
      launchedAt: now,
      expiresAt: later(now, settings.launchTimeoutSeconds),
      usedAt: now,
      ...(workers?.engineTypes.includes(name.engineType)
        ? { isManaged: true, sessions: { [key]: later(now, settings.sessionTtlSeconds) } }
        : // A caller that launches is busy, so its session needs no renewal until the engine is ready.
          { token: newToken(random), sessions: { [key]: launchEndsAt(now, settings) } }),
    };
    const slot = await store.lock(name, seen, engine);
    if (slot) return this.#handOutLaunch({ slot, engine });
    // ADAPTIVE sends a whole burst to one slot. Losers pause, or they would all race at the next too.
    const isAdaptive = this.#call.placement.pool?.policy === 'ADAPTIVE';
    if (isAdaptive) await sleep(clock, random.fraction() * maxStepAsideMs);
    return undefined;
  }

  /**
   * Claims room under the user's cap, and gives the lock back if there is none. A repeat of this call
   * may have found room and sent out the token, so a lock that is marked as claimed is never given back.
   */
  async #handOutLaunch(found: Found): Promise<Outcome> {
    const { store, clock, metrics, log } = this.#context;
    const { user } = this.#call;
    const { engine } = found;
    this.#mayLaunch = await claim(this.#context, user, engine.id);
    if (!this.#mayLaunch) {
      await endEngine(this.#context, found, 'engine-limit', 'unclaimed');
      return undefined;
    }
    if (!engine.isClaimed && !(await store.markClaimed(engine))) return undefined;
    if (engine.id === this.#triedEngineId) {
      metrics.record('Launches', 1);
      log.info('engine launching', { engineId: engine.id, user });
    }
    if (!engine.isManaged) return launchAnswer(this.#call, found, clock.now());
    return this.#awaitLaunch({ ...found, engine: { ...engine, isClaimed: true } });
  }

  async #join(choice: Join): Promise<Outcome> {
    const { user, sessionId, launchedEngineId } = this.#call;
    const { clock } = this.#context;
    const isOurs = holdsLock(choice.engine, user, sessionId);
    const { id, isManaged, isClaimed, expiresAt } = choice.engine;
    const isHandedOut = isManaged ? isClaimed : id === launchedEngineId;
    if (isOurs && !isHandedOut && clock.now() < expiresAt) return this.#handOutLaunch(choice);
    const found = foundIn(await this.#enter(choice), choice.engine.id);
    if (!found) return undefined;
    if (found.engine.state === 'ready') return connectAnswer(this.#call, found, clock.now());
    return this.#awaitLaunch(found);
  }

  async #awaitLaunch(found: Found): Promise<Outcome> {
    const { clock } = this.#context;
    await askAboutLaunch(this.#context, found);
    const mayHold = this.#isAmongHeld(found.engine);
    if (mayHold && clock.now() < this.#call.holdUntil) return found;
    return waitAnswer(this.#call, found.slot, 'launching', this.#retryMs(mayHold && this.#wasHeld));
  }

  /** Puts the session on the engine. That is what keeps the engine from being stopped as idle. */
  async #enter({ slot, engine, limit }: Join): Promise<Slot | undefined> {
    const { store, clock, poolSettings: settings } = this.#context;
    const { key } = this.#call;
    const now = clock.now();
    const expiresAt = engine.sessions[key];
    if (expiresAt && expiresAt > later(now, settings.sessionTtlSeconds / 2)) return slot;
    if (!expiresAt && Object.keys(engine.sessions).length >= limit) {
      await store.clearLapsedSessions(engine, now);
    }
    return store.join(engine, key, later(now, settings.sessionTtlSeconds), limit);
  }

  /** True if this call may be held open. All servers rank the waiters alike, so the limit holds. */
  #isAmongHeld(engine: Engine): boolean {
    const { clock, settings } = this.#context;
    const launcher = sessionKey(engine.user, engine.sessionId);
    const waiters = liveSessions(engine, clock.now()).filter((key) => key !== launcher);
    const rank = this.#call.key === launcher ? 0 : waiters.sort().indexOf(this.#call.key);
    return settings.holdsLaunches && rank >= 0 && rank < settings.heldWaiters;
  }

  #wait({ slot, reason }: Wait): Acquired {
    const retryAt = reason === 'backoff' ? slot.failure?.retryAt : undefined;
    const backoffMs = Math.max(0, (retryAt ?? 0) - this.#context.clock.now());
    return waitAnswer(this.#call, slot, reason, backoffMs + this.#retryMs(retryAt !== undefined));
  }

  /** Jittered, and soon enough that the waiter's session has not lapsed when it comes back. */
  #retryMs(isSoon: boolean): number {
    const safeMs = (this.#context.poolSettings.sessionTtlSeconds * 1000) / 2;
    const mostMs = Math.min(isSoon ? retryMs.soon : retryMs.usual, safeMs);
    return (mostMs * (1 + this.#context.random.fraction())) / 2;
  }
}
