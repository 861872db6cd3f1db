import { expect } from 'vitest';
import { expr } from '../../shared/platform/expression.ts';
import { ask, granted, oneQueue, queued, release, renew } from '../admission/lease-calls.ts';
import { requestBundle } from '../bundles/open-bundle.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, profile } from '../profiles/fixtures.ts';
import { startSharedStore } from '../support/shared-store.ts';

const config = {
  queues: { ...oneQueue({ limit: 1, lookahead: 0 }).queues, other: { limit: 1, direct: true } },
  pools: { size: 2, policy: 'POLLING' },
};

/** A server whose table has an item of every kind. */
export async function startWithEveryKind() {
  const store = await startSharedStore();
  const sluice = await store.startServer({ config });
  const ann = sluice.as('ann');
  const pools = poolCalls(ann);
  const holder = await granted(ann, { jobId: 'holder' });
  const waiter = await queued(ann, { jobId: 'waiter' });
  const engine = await pools.start();
  await ann.put(`${attemptPath('run')}/profile/full`, profile());
  await ann.post(`${attemptPath('run')}/logs`, {
    records: [{ timestamp: 1, level: 'INFO', message: 'Hello' }],
  });
  const { bundleId } = await requestBundle(ann, 'run');

  /** Gives the matching items the next format, and returns a check that they are still just so. */
  async function makeNewer(pattern) {
    const matching = async () =>
      (await store.items()).filter(({ pk, sk }) => pattern.test(`${pk} ${sk}`));
    const keys = await matching();
    expect(keys).not.toEqual([]);
    for (const key of keys) {
      // The table refuses the reply, since that is of the newer format already.
      await sluice.platform.table.update(key, { set: [expr`#format = ${2}`] }).catch(() => {});
    }
    const before = await matching();
    expect(before).toEqual(keys.map((item) => ({ ...item, format: 2 })));
    return async () => expect(await matching()).toEqual(before);
  }
  return { ...sluice, store, ann, pools, holder, waiter, engine, bundleId, makeNewer };
}

const leaseCalls = ({ ann }, lease) => [
  () => ask(ann, { jobId: lease.jobId }),
  () => renew(ann, lease),
  () => release(ann, lease),
];

/** For each kind of item: its keys, and calls that would read it or write it unread. */
export const kinds = {
  gate: [
    /^gate#q /,
    (s) => [...leaseCalls(s, s.holder), () => s.admin.post('/v1/queues/q/pause', {})],
  ],
  ticket: [/^tickets#/, (s) => leaseCalls(s, s.waiter)],
  job: [/^job#.* holder$/, (s) => [...leaseCalls(s, s.holder), () => s.ann.get('/v1/jobs/holder')]],
  'profile part': [
    /#part#/,
    ({ ann }) => [
      () => ann.get(`${attemptPath('run')}/profile`),
      () => ann.put(`${attemptPath('run')}/profile/full`, profile([], { plan: 'Another' })),
    ],
  ],
  log: [/#log#/, ({ ann }) => [() => ann.post('/v1/jobs/run/support-bundle', {})]],
  bundle: [/ bundle#/, (s) => [() => s.ann.get(`/v1/jobs/run/support-bundle/${s.bundleId}`)]],
  'pool slot': [
    /^pools#slots/,
    ({ pools, engine }) => [
      () => pools.heartbeat(engine),
      () => pools.end(engine),
      () => pools.stopped(engine),
    ],
  ],
  'count of engines': [/^pools#claims/, ({ pools }) => [() => pools.tryAcquire()]],
  'polling counter': [/^pools#turns/, ({ pools }) => [() => pools.tryAcquire()]],
  'earlier configuration': [/^config#/, ({ admin }) => [() => admin.get('/v1/config/versions')]],
};
