import { SlotClass } from '../../clients/sdk/kept/slot-class.ts';
import { Slots } from '../../clients/sdk/kept/slots.ts';

const without = (write, clause) => ({ waive: { write, clause } });
const withReplies = (change) => ({
  tamper: async (request, send) => {
    const reply = await send(request);
    return { ...reply, classes: reply.classes.map(change) };
  },
});

/**
 * Safety conditions of kept slots, and how to take each away: from a write, from the messages, or with
 * `patch`, which names a method of the SDK and wraps it. With `shows`, only a failure that matches counts.
 */
export const keptWeakenings = {
  'a join needs nobody to have joined since its snapshot': without('gate.join', 'nobodyJoined'),
  'a call gives back no slot that is newer than itself': {
    tamper: ({ slots, ...rest }, send) =>
      send({ ...rest, slots: slots && { ...slots, nextSlot: 1e9 } }),
  },
  "a slot's life counts from when its call was sent": {
    patch: [
      SlotClass,
      'hear',
      (hear, sent, standing, _sentAt, now) => hear(sent, standing, now, now),
    ],
  },
  'nothing starts in a queue that is paused, or over its limit': withReplies((standing) => ({
    ...standing,
    mayStart: true,
  })),
  'the clock is checked at every local grant': {
    patch: [Slots, 'take', (take) => take(-Infinity)],
  },
  "a slot's number is never used again": {
    shows: /queries on \d+ slots|run at once/,
    patch: [
      SlotClass,
      'request',
      function (request, occasion) {
        const taken = new Set(this.slots.all().map(({ number }) => number));
        const newSlot = () => {
          const free = [0, 1, 2, 3].find((number) => !taken.has(number)) ?? occasion.newSlot();
          taken.add(free);
          return free;
        };
        for (let number = occasion.newSlot(); number < 4; ) number = occasion.newSlot();
        return request({ ...occasion, newSlot });
      },
    ],
  },
  'no query follows one whose record names its slot': {
    shows: /queries on \d+ slots/,
    patch: [
      Slots,
      'putBack',
      (putBack, slot) =>
        putBack(
          Object.assign(slot, slot.query.hasRecord && !slot.query.loss && { isSpent: false }),
        ),
    ],
  },
};

/** Runs `work` with a weakening's patch in place. The wrapper gets the real method first. */
export async function patched({ patch }, work) {
  if (!patch) return work();
  const [{ prototype }, name, wrapper] = patch;
  const real = prototype[name];
  prototype[name] = function (...input) {
    return wrapper.call(this, real.bind(this), ...input);
  };
  try {
    return await work();
  } finally {
    prototype[name] = real;
  }
}
