import type { Acquired } from '../../api/pool-schemas.ts';
import { sleep } from '../../core/clock.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { newToken } from '../engines/rules/engine-token.ts';
import type { PoolParts } from '../pool-parts.ts';
import { untilDecided } from '../slots/rounds.ts';
import { engineId, sessionKey } from '../slots/rules/ids.ts';
import {
  type Engine,
  engineIn,
  holdsLock,
  later,
  launchEndsAt,
  liveSessions,
  type Slot,
} from '../slots/rules/slot.ts';
import type { Found } from '../slots/slot-keeper.ts';
import { readSlots } from './read-slots.ts';
import { type Call, connectAnswer, launchAnswer, waitAnswer } from './rules/answers.ts';
import { choose, type Join, type Launch, type Wait } from './rules/choice.ts';

/** An answer, or a launch to be held for, or `undefined` if the slots must be read again. */
type Outcome = Acquired | Found | undefined;

const pollMs = { least: 50, most: 500 };
const retryMs = { soon: 100, usual: 1000 };
const maxStepAsideMs = 250;

/** One call's way to its answer: choose, make the choice true by a write, and wait if need be. */
export class Acquisition {
  readonly #parts: PoolParts;
  readonly #call: Call;
  #slots: Slot[];
  /** The engine that this call last tried to take a lock for. */
  #triedEngineId: string | undefined;
  #mayLaunch = true;
  #wasHeld = false;

  constructor(parts: PoolParts, call: Call, slots: Slot[]) {
    this.#parts = parts;
    this.#call = call;
    this.#slots = slots;
  }

  async run(): Promise<Acquired> {
    const { clock, watch } = this.#parts;
    for (;;) {
      const outcome = await untilDecided(() => this.#round());
      if ('action' in outcome) return outcome;
      const { slot, engine } = outcome;
      this.#wasHeld = true;
      // A launch that has taken long is no likelier to end in the next moment, so reads thin out.
      const patientMs = Math.max(pollMs.least, (clock.now() - engine.launchedAt) / 20);
      const leftMs = Math.max(0, this.#call.holdUntil - clock.now());
      const fresh = await watch.next(slot.id, Math.min(patientMs, pollMs.most, leftMs));
      // The other slots may be stale by now, but no write is made on them without a condition.
      const others = this.#slots.filter(({ id }) => id !== slot.id);
      this.#slots = fresh ? [fresh, ...others] : others;
    }
  }

  async #round(): Promise<Outcome> {
    const { upkeep, clock } = this.#parts;
    const { settings } = this.#call;
    const slots = await settle(this.#slots.map((slot) => upkeep.catchUp(slot, settings)));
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
    if (!outcome) this.#slots = await readSlots(this.#parts, this.#call);
    return outcome;
  }

  async #launch({ name, slot: seen, replaces }: Launch): Promise<Outcome> {
    const { store, cap, upkeep, clock, random } = this.#parts;
    const { user, sessionId, key, settings } = this.#call;
    // One look is enough for a call, since it is the claim that enforces the cap.
    const needsNoLook = this.#triedEngineId !== undefined || replaces?.user === user;
    this.#mayLaunch = needsNoLook || (await cap.hasRoom(user, settings));
    if (!this.#mayLaunch) return undefined;
    if (seen && replaces) {
      await upkeep.end({ slot: seen, engine: replaces }, 'replaced', 'silent');
      return undefined;
    }
    const now = clock.now();
    // A try that seemed to fail may have landed and ended since, so no id is used twice.
    this.#triedEngineId = engineId(name.id, random.id());
    const engine: Engine = {
      id: this.#triedEngineId,
      state: 'launching',
      token: newToken(random),
      user,
      sessionId,
      launchedAt: now,
      expiresAt: later(now, settings.launchTimeoutSeconds),
      // A launcher is busy launching, so its session needs no renewal until the engine is ready.
      sessions: { [key]: launchEndsAt(now, settings) },
      usedAt: now,
    };
    const slot = await store.lock(name, seen, engine);
    return slot ? this.#handOutLaunch({ slot, engine }) : this.#stepAside();
  }

  /**
   * ADAPTIVE sends all callers to one slot, so those of a burst would race again at each slot that
   * fills. A caller that has lost a lock pauses, which costs it little: an engine has yet to start.
   */
  async #stepAside(): Promise<undefined> {
    const { clock, random } = this.#parts;
    if (this.#call.placement.pool?.policy !== 'ADAPTIVE') return;
    await sleep(clock, random.fraction() * maxStepAsideMs);
  }

  /**
   * Past the cap, the lock is given back. A repeat of the same call may find room meanwhile, so an
   * engine is marked before its token goes out, and a marked one is not given back.
   */
  async #handOutLaunch(found: Found): Promise<Outcome> {
    const { store, cap, upkeep, clock, metrics, log } = this.#parts;
    const { user, settings } = this.#call;
    const { engine } = found;
    this.#mayLaunch = await cap.claim(user, engine.id, settings);
    if (!this.#mayLaunch) {
      await upkeep.end(found, 'engine-limit', 'unclaimed');
      return undefined;
    }
    if (!engine.isClaimed && !(await store.markClaimed(engine))) return undefined;
    if (engine.id === this.#triedEngineId) {
      metrics.record('Launches', 1);
      log.info('engine launching', { engineId: engine.id, user });
    }
    return launchAnswer(this.#call, found, clock.now());
  }

  async #join(choice: Join): Promise<Outcome> {
    const { user, sessionId, launchedEngineId } = this.#call;
    const { clock } = this.#parts;
    const isOurs = holdsLock(choice.engine, user, sessionId);
    if (isOurs && choice.engine.id !== launchedEngineId && clock.now() < choice.engine.expiresAt) {
      return this.#handOutLaunch(choice);
    }
    const slot = await this.#enter(choice);
    const engine = engineIn(slot, choice.engine.id);
    if (!slot || !engine) return undefined;
    if (engine.state === 'ready') return connectAnswer(this.#call, { slot, engine }, clock.now());

    const mayHold = this.#isAmongHeld(engine);
    if (mayHold && clock.now() < this.#call.holdUntil) return { slot, engine };
    return waitAnswer(this.#call, slot, 'launching', this.#retryMs(mayHold && this.#wasHeld));
  }

  /** Puts the session on the engine. That is what keeps the engine from being stopped as idle. */
  async #enter({ slot, engine, limit }: Join): Promise<Slot | undefined> {
    const { store, upkeep, clock } = this.#parts;
    const { key, settings } = this.#call;
    const now = clock.now();
    const expiresAt = engine.sessions[key];
    if (expiresAt && expiresAt > later(now, settings.sessionTtlSeconds / 2)) return slot;
    if (!expiresAt && Object.keys(engine.sessions).length >= limit) {
      await upkeep.clearLapsedSessions(engine);
    }
    return store.join(engine, key, later(now, settings.sessionTtlSeconds), limit);
  }

  /** Every server ranks an engine's waiters alike, so together they hold no more than they may. */
  #isAmongHeld(engine: Engine): boolean {
    const { clock, settings } = this.#parts;
    const launcher = sessionKey(engine.user, engine.sessionId);
    const waiters = liveSessions(engine, clock.now()).filter((key) => key !== launcher);
    const rank = this.#call.key === launcher ? 0 : waiters.sort().indexOf(this.#call.key);
    return settings.holdsLaunches && rank >= 0 && rank < settings.heldWaiters;
  }

  #wait({ slot, reason }: Wait): Acquired {
    const retryAt = reason === 'backoff' ? slot.failure?.retryAt : undefined;
    const backoffMs = Math.max(0, (retryAt ?? 0) - this.#parts.clock.now());
    return waitAnswer(this.#call, slot, reason, backoffMs + this.#retryMs(retryAt !== undefined));
  }

  /** Jittered, and soon enough that the waiter's session has not lapsed when it comes back. */
  #retryMs(isSoon: boolean): number {
    const safeMs = (this.#call.settings.sessionTtlSeconds * 1000) / 2;
    const mostMs = Math.min(isSoon ? retryMs.soon : retryMs.usual, safeMs);
    return (mostMs * (1 + this.#parts.random.fraction())) / 2;
  }
}
