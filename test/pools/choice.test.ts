import { describe, expect, it } from 'vitest';
import { choose } from '../../shared/pools/acquire/rules/choice.ts';
import { sessionKey } from '../../shared/pools/slots/rules/ids.ts';

const now = 1_000_000;
const [soon, overdue] = [now + 10_000, now - 10_000];

const engine = (state, load, more = {}) => ({
  id: state,
  state,
  expiresAt: soon,
  sessions: Object.fromEntries(Array.from({ length: load }, (_, index) => [`s${index}`, soon])),
  ...more,
});
const ready = (load, more = {}) => ({ engines: [engine('ready', load, more)] });
const launching = (load, more = {}) => ({ engines: [engine('launching', load, more)] });
const silent = (more = {}) => ready(1, { expiresAt: overdue, ...more });
const draining = (...expiries) => ({
  engines: expiries.map((expiresAt, id) =>
    engine('draining', 1, { id: `draining ${id}`, expiresAt }),
  ),
});
const failed = (retryAt) => ({ engines: [], failure: { retryAt } });
const vacant = undefined;
const mine = (expiresAt = soon) => ({ sessions: { [sessionKey('tom', 'login')]: expiresAt } });

/** The choice for a pool of these slots, in words. An engine takes 5 sessions, and the target is 3. */
function choice(policy, pool, { size = pool.length, ...more } = {}) {
  const slots = pool.flatMap((slot, id) => (slot ? { id, ...slot } : []));
  const names = Array.from({ length: size }, (_, id) => ({ id }));
  const placement = { slots: names, pool: { policy, targetSessions: 3 } };
  const caller = { user: 'tom', sessionId: 'login', draw: 0, mayLaunch: true };
  const chosen = choose({ placement, slots, maxSessions: 5, now, ...caller, ...more });
  if (!chosen) return 'refuse';
  const { step, name, slot, limit, reason, replaces } = chosen;
  const detail = (limit && `under ${limit}`) ?? reason ?? (replaces && `replacing ${replaces.id}`);
  return [step, (name ?? slot).id, detail ?? []].flat().join(' ');
}

describe('by a draw, a session', () => {
  it.each([
    ['takes the slot drawn, modulo the size', [ready(0), ready(4)], { draw: 3 }, 'join 1 under 5'],
    ['launches there, though another engine runs', [vacant, ready(0)], {}, 'launch 0'],
    ['joins an engine that launches', [launching(1)], {}, 'join 0 under 5'],
    ['passes over a full engine, and wraps', [ready(1), ready(5)], { draw: 1 }, 'join 0 under 5'],
    ['waits if all are full', [ready(5), ready(5)], { draw: 1 }, 'wait 1 full'],
    ['waits out a backoff where it is', [failed(soon), ready(0)], {}, 'wait 0 backoff'],
    ['launches once the backoff is over', [failed(now)], {}, 'launch 0'],
    ['launches beside three that drain', [draining(soon, soon, soon)], {}, 'launch 0'],
    ['waits beside four', [draining(soon, soon, soon, soon)], {}, 'wait 0 draining'],
    [
      'replaces a silent one of four',
      [draining(soon, overdue, soon, soon)],
      {},
      'launch 0 replacing draining 1',
    ],
    ['replaces a silent engine', [silent()], {}, 'launch 0 replacing ready'],
    ['keeps to what runs at the cap', [vacant, ready(1)], { mayLaunch: false }, 'join 1 under 5'],
    ['is refused if nothing does', [vacant, silent()], { mayLaunch: false }, 'refuse'],
  ])('%s', (_behaviour, pool, more, expected) => {
    expect([choice('RANDOM', pool, more), choice('POLLING', pool, more)]).toEqual([
      expected,
      expected,
    ]);
  });
});

describe('under ADAPTIVE, a session', () => {
  it.each([
    ['fills the fullest under the target', [ready(1), ready(2), ready(3)], {}, 'join 1 under 3'],
    ['prefers a ready engine to a fuller launch', [launching(2), ready(0)], {}, 'join 1 under 3'],
    ['prefers a live engine to replacing one', [silent(), ready(2)], {}, 'join 1 under 3'],
    ['grows into the first vacant slot', [ready(3), vacant, vacant], { draw: 2 }, 'launch 1'],
    ['takes the emptiest if the pool cannot grow', [ready(4), ready(3)], {}, 'join 1 under 5'],
    ['breaks a tie by its draw', [ready(3), ready(3)], { draw: 1 }, 'join 1 under 5'],
    ['launches in no slot behind a backoff', [failed(soon), vacant], {}, 'wait 0 backoff'],
    ['passes the target during a backoff', [failed(soon), ready(4)], {}, 'join 1 under 5'],
    ['keeps to a cap below the target', [ready(1)], { maxSessions: 2 }, 'join 0 under 2'],
    ['waits if all are full', [ready(5), ready(5)], {}, 'wait 0 full'],
  ])('%s', (_behaviour, pool, more, expected) => {
    expect(choice('ADAPTIVE', pool, more)).toBe(expected);
  });
});

describe.each(['RANDOM', 'POLLING', 'ADAPTIVE'])(
  'under %s, a session that asks again',
  (policy) => {
    const myLock = { user: 'tom', sessionId: 'login' };
    it.each([
      ['stays on its engine', [ready(2), ready(0, mine())], {}, 'join 1 under 5'],
      ['stays there after a shrink', [ready(2), ready(0, mine())], { size: 1 }, 'join 1 under 5'],
      ['stays with its lock', [ready(2), launching(0, myLock)], {}, 'join 1 under 5'],
      ['moves on once it has lapsed', [vacant, ready(0, mine(overdue))], { size: 1 }, 'launch 0'],
      ['moves on from a silent engine', [vacant, silent(mine())], {}, 'launch 0'],
    ])('%s', (_behaviour, pool, more, expected) => {
      expect(choice(policy, pool, more)).toBe(expected);
    });
  },
);
