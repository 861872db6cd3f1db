import { systemClock } from '../../shared/core/clock.ts';

/** Its time moves only when it is advanced, so no deadline passes because the machine is slow. */
export function stillClock() {
  let now = Date.now();
  return {
    now: () => now,
    after: systemClock.after,
    advance(ms) {
      now += ms;
    },
  };
}

/** The same, but time also passes while a server sleeps, so that held calls come to an end. */
export function sleepersClock() {
  const clock = stillClock();
  let onSleep;
  return {
    ...clock,
    /** Resolves when a server next begins to sleep, as a held call does. */
    nextSleep: () =>
      new Promise((resolve) => {
        onSleep = resolve;
      }),
    after(ms, callback) {
      onSleep?.();
      const dueAt = clock.now() + Math.ceil(ms);
      return clock.after(ms, () => {
        clock.advance(Math.max(dueAt - clock.now(), 0));
        callback();
      });
    },
  };
}
