/** A clock that jumps from one timer to the next. Timers that are due together run in order of creation. */
export class VirtualTime {
  #now = Date.UTC(2027, 0, 4);
  /** Latest first, so that the next is the cheapest to take. */
  #timers = [];

  now = () => this.#now;

  after = (ms, callback) => {
    const timer = { at: this.#now + Math.max(Math.ceil(ms), 0), callback };
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#timers[middle].at > timer.at) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, timer);
    return () => {
      timer.callback = undefined;
    };
  };

  sleep = (ms) => new Promise((resolve) => this.after(ms, resolve));

  /** Runs timers until `work` settles. It fails if that takes longer than `withinMs`, or never can. */
  async run(work, withinMs = 3_600_000) {
    const deadline = this.#now + withinMs;
    let isSettled = false;
    const settled = Promise.allSettled([work]).then(() => {
      isSettled = true;
    });
    for (await promisesSettle(); !isSettled; ) {
      const timer = this.#timers.pop();
      if (!timer) throw new Error('Everything waits, and no timer is set.');
      if (!timer.callback) continue;
      if (timer.at > deadline) throw new Error(`The work did not end within ${withinMs} ms.`);
      this.#now = timer.at;
      timer.callback();
      await promisesSettle();
    }
    await settled;
    return work;
  }
}

/** A tick that is queued from a promise callback runs only when no promise callback is left. */
async function promisesSettle() {
  await undefined;
  await new Promise((resolve) => process.nextTick(resolve));
}
