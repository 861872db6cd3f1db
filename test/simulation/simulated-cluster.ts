import { sleep } from '../../shared/core/clock.ts';
import { Problem } from '../../shared/core/problem.ts';
import { LaunchRefused, maxStartMs } from '../../shared/launchers/launcher.ts';
import { parentOf } from '../../shared/pools/slots/rules/ids.ts';

/**
 * A cluster manager, and the checks on what runs in it. Under faults its calls fail before or after
 * they take effect, or take effect late. `flaw` breaks a promise of `Launcher`, to show that it is needed.
 */
export class SimulatedCluster {
  tasks = [];
  /** By engine: when it left its slot, and whether it drained first. */
  #fates = new Map();
  #world;
  #flaw;

  constructor(world, flaw) {
    this.#world = world;
    this.#flaw = flaw;
    world.counts.starts = 0;
    world.afterWrite = (key, old) => {
      if (!key.pk.startsWith('pools#slots')) return;
      const engines = world.table.get(key)?.engines ?? {};
      for (const id of Object.keys({ ...old?.engines, ...engines })) {
        const fate = this.#fates.get(id) ?? { leftAt: Infinity };
        if (!engines[id]) fate.leftAt = world.time.now();
        if (engines[id]?.state === 'draining') fate.hasDrained = true;
        this.#fates.set(id, fate);
      }
    };
  }

  running = () => this.tasks.filter(({ endsAt }) => this.#world.time.now() < endsAt);

  /** Those that run although they had no slot at that time. */
  orphansSince = (time) =>
    this.running().filter(
      ({ engineId, startedAt }) => startedAt < time && this.#fates.get(engineId).leftAt < time,
    );

  /** A server's own client, whose replies stop if the server dies. */
  launcherFor({ clock }) {
    const { random, time } = this.#world;
    const call = (effect) => async (input) => {
      const isFaulty = random.chance(this.#world.faultRate * 2);
      const fault = isFaulty && random.pick(['fails before', 'fails after', 'late', 'slow reply']);
      if (fault) this.#world.counts.faults++;
      if (fault === 'late') time.after(random.between(0, maxStartMs), () => effect(input));
      const isCarriedOut = fault !== 'late' && fault !== 'fails before';
      await time.sleep(random.between(1, 300));
      const result = isCarriedOut && effect(input);
      await sleep(clock, random.between(1, fault === 'slow reply' ? 20_000 : 300));
      if (fault && fault !== 'slow reply') throw new Problem('unavailable', fault);
      if (result instanceof Error) throw result;
      return result;
    };
    const listed = () => (this.#flaw === 'lists nothing' ? [] : this.running());
    return {
      start: call((launch) => this.#start(launch)),
      stop: call((handle) => this.#stop(this.tasks[Number(handle)])),
      inspect: call((handle) => this.#inspect(this.tasks[Number(handle)])),
      output: call(() => 'OOM killed'),
      list: call(() => listed().map(({ engineId, handle }) => ({ engineId, handle }))),
    };
  }

  #start({ engineId }) {
    const { random, time, faultRate } = this.#world;
    const earlier = this.tasks.find((task) => task.engineId === engineId);
    if (earlier && this.#flaw !== 'ignores tokens') return earlier.handle;
    if (random.chance(faultRate)) return new LaunchRefused('No capacity');
    const startedAt = time.now();
    const task = {
      engineId,
      handle: String(this.tasks.length),
      startedAt,
      readyAt: random.chance(faultRate) ? Infinity : startedAt + random.between(0, 4000),
      endsAt: random.chance(faultRate) ? startedAt + random.between(0, 20_000) : Infinity,
    };
    this.tasks.push(task);
    this.#world.counts.starts++;
    this.#world.trace?.('task', task.handle, 'starts for', engineId);
    const rivals = this.running().filter(
      (other) =>
        parentOf(other.engineId) === parentOf(engineId) &&
        !this.#fates.get(other.engineId).hasDrained,
    );
    this.#world.check(
      rivals.length <= 1,
      () => `tasks ${rivals.map(({ handle }) => handle)} run for one slot`,
    );
    return task.handle;
  }

  #stop(task) {
    const now = this.#world.time.now();
    const hasLeft = this.#fates.get(task.engineId).leftAt <= now;
    this.#world.check(hasLeft, () => `task ${task.handle} was stopped while it held its slot`);
    task.endsAt = Math.min(task.endsAt, now);
  }

  #inspect({ handle, readyAt, endsAt }) {
    const now = this.#world.time.now();
    if (now >= endsAt) return { state: 'ended', reason: 'It exited.' };
    if (now < readyAt) return { state: 'starting', waitingFor: 'Its port is closed.' };
    return { state: 'ready', endpoint: handle, attributes: {} };
  }
}
