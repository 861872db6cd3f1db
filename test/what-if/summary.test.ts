import { expect, it } from 'vitest';
import { terminalReport } from '../../clients/cli/actions/simulate-report.ts';
import { summariesOf } from '../../clients/what-if/report/summary.ts';
import { simulate } from '../../clients/what-if/simulate.ts';
import { batchAndFive, candidate, logOf, monday } from './workloads.ts';

/** Each user sends one query of 10 s, all at once. */
function summaryOf(users, ...documents) {
  const log = logOf(users.map((user) => ({ user, arrivedAt: monday, runMs: 10_000, cost: 1 })));
  const [{ lead, lists }] = summariesOf(simulate(log, documents.map(candidate)));
  return { lead, ...Object.fromEntries(lists.map(({ title, items }) => [title, items])) };
}
const small = (settings, rules) => ({ queues: { SMALL: settings }, rules });

it('opens with who gains, though every wait over all queries is longer', () => {
  const report = simulate(...batchAndFive());
  const [before, after] = report.configs.map(({ total }) => total.waitMs);
  expect(Object.keys(before).filter((figure) => after[figure] <= before[figure])).toEqual([]);
  const [, summary] = terminalReport(report).join('\n').split('\n\n');
  expect(summary).toMatchInlineSnapshot(`
    "next.yaml, compared with now.yaml:
      5 of 6 users gain, with 10 of the 210 queries.
      1 of 6 users loses, with 200 of the 210 queries.
      Over all queries, the mean wait rises from 51 s to 1m 34s.
      Most users gain, though some figures for all queries are worse: in those, a user who sends more counts for more.
      What differs:
        queues.SMALL.perUserLimit: not set → 2
      Who gains:
        audit: the mean wait falls from 1m 40s to 1.5 s.
        billing: the mean wait falls from 1m 40s to 2.5 s.
        dashboards: the mean wait falls from 1m 40s to 3.5 s.
        notebooks: the mean wait falls from 1m 41s to 4.5 s.
        support: the mean wait falls from 1m 42s to 5.5 s.
      Who loses:
        batch: the mean wait rises from 49 s to 1m 39s.
      Queues:
        SMALL loses: the mean wait rises from 51 s to 1m 34s."
  `);
});

it('does not call it a gain when waits fall because queries are rejected', () => {
  const summary = summaryOf(
    ['ann', 'ann', 'ann'],
    small({ limit: 1 }),
    small({ limit: 1, maxQueued: 0 }),
  );
  expect(summary['Who gains']).toBeUndefined();
  expect(summary['Who both gains and loses']).toEqual([
    'ann: the mean wait falls from 10 s to 0 and unfinished queries go from 0 to 2.',
  ]);
});

it('names only the rule that is new, and the queue to which it moves queries', () => {
  const old = { name: 'old', when: { user: 'cy' }, priority: 1 };
  const moved = { name: 'moved', when: { user: 'bob' }, queue: 'LARGE' };
  const summary = summaryOf(
    ['ann', 'bob'],
    small({ limit: 1 }, [old]),
    small({ limit: 1 }, [moved, old]),
  );
  expect(summary['What differs']).toEqual([
    expect.stringMatching(/^rules.moved: not set → .*LARGE/),
  ]);
  expect(summary.Queues).toEqual([
    'SMALL gains: the mean wait falls from 5.0 s to 0 and queries go from 2 to 1.',
    'LARGE is used only with tried: of 1 query, none waits, and all finish.',
  ]);
});

it('counts the users that it does not list, and keeps apart roles of one name', () => {
  const users = [1, 2, 3, 4, 5, 6, 7, 8].map((account) => `arn:aws:iam::${account}:role/etl`);
  const summary = summaryOf(users, small({ limit: 8 }), small({ limit: 1 }));
  expect(summary['Who loses'][0]).toBe(`${users[7]}: the mean wait rises from 0 to 1m 10s.`);
  expect(summary['Who loses'].slice(5)).toEqual(['And 2 more.']);
});

it('sums up one configuration, and says when two do not differ', () => {
  expect(summaryOf(['ann', 'bob'], small({ limit: 1, queueTimeoutSeconds: 4 })).lead).toEqual([
    'Of 2 queries, 50% wait, for up to 4.0 s, and 1 is unfinished.',
  ]);
  expect(summaryOf(['ann'], {}, { pools: { size: 2 } })['What differs']).toEqual([
    'Nothing that a replay depends on.',
  ]);
});
