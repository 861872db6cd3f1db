import { expect, it } from 'vitest';
import { policyOfQueue } from '../../shared/admission/gate/gate-policy.ts';
import { Tally } from '../../shared/admission/gate/tally.ts';
import { Lines } from '../../shared/admission/tickets/lines.ts';
import { configSchema } from '../../shared/config/config.ts';
import { seededRandom } from '../simulation/seeded-random.ts';
import { oneQueue } from './lease-calls.ts';

/** The order as docs/admission.md words it, by a look at everyone who waits. */
function nextByScan(waiting, queue, { tally, cursors }) {
  const held = ({ user }) => tally.ofUser(queue, user);
  const isPassed = ({ user }) => Number(user <= (cursors.get('q') ?? ''));
  const byShare = (a, b) =>
    held(a) - held(b) || isPassed(a) - isPassed(b) || a.user.localeCompare(b.user);
  return [...waiting]
    .filter((waiter) => held(waiter) < (queue.userCap ?? Infinity))
    .sort(
      (a, b) =>
        b.priority - a.priority ||
        (queue.fairShare && byShare(a, b)) ||
        (a.rank + a.user).localeCompare(b.rank + b.user),
    )[0];
}

it.each([{}, { fairShare: true }, { perUserLimit: 2 }, { fairShare: true, perUserLimit: 2 }])(
  'picks the waiter that a look at all of them would: %o',
  (settings) => {
    const config = configSchema.parse(oneQueue({ limit: 40, ...settings }));
    const policy = policyOfQueue({ config, pauses: [], revision: 0 }, 'q');
    const standing = { tally: new Tally(), cursors: new Map() };
    const lines = new Lines(policy.queues, standing);
    const { queue, line } = lines.of('q');
    const [random, waiting, holders] = [seededRandom(1), new Set(), []];
    for (let index = 0; index < 1500; index++) {
      const user = String(random.between(100, 160));
      const waiter = {
        queue: 'q',
        user,
        slots: 1,
        priority: random.pick([0, 0, 5]),
        rank: String(10_000 + index),
      };
      line.add(waiter);
      waiting.add(waiter);
      if (random.chance(0.3)) continue;
      const expected = nextByScan(waiting, queue, standing);
      const [next] = lines.take(1);
      expect(next).toBe(expected);
      if (!waiting.delete(next) || holders.push(next) < 40) continue;
      const [leaver] = holders.splice(random.between(0, 39), 1);
      standing.tally.add(queue, leaver.user, -1);
      line.reconsider(leaver);
    }
  },
);

it('tells apart two users who arrived at the same moment', () => {
  const config = configSchema.parse(oneQueue({ limit: 9, perUserLimit: 2 }));
  const { queues } = policyOfQueue({ config, pauses: [], revision: 0 }, 'q');
  const waiters = ['ann', 'bob'].map((user) => ({
    queue: 'q',
    user,
    slots: 1,
    priority: 0,
    rank: 'a',
  }));
  const lines = new Lines(queues, { tally: new Tally(), cursors: new Map() }, waiters);
  expect(lines.take(9)).toEqual(waiters);
});
