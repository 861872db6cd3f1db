import { leaseRoutes } from '../../shared/api/lease-routes.ts';

const defaults = leaseRoutes.allocate.body.parse({});

/**
 * All of a seed's callers share one temper. Races need several callers to do the same unusual thing,
 * which would hardly ever happen if each drew its habits alone.
 */
export const tempers = {
  mixed: {
    runsMs: [30, 300, 300, 3500],
    timeouts: [undefined, undefined, undefined, 0, 0.3, 1.5],
    renewsAt: [0.6, 0.6, 0.99, 1.5],
  },
  brisk: { runsMs: [10, 60], timeouts: [undefined], renewsAt: [0.6] },
  impatient: { runsMs: [200, 1200], timeouts: [0.05, 0.1, 0.2, 0.4], renewsAt: [0.6] },
  tardy: { runsMs: [4000, 7000], timeouts: [undefined, 4], renewsAt: [0.55, 1.3, 1.45] },
};

/** One query's life, as its caller drives it: it may wait, run, give up, or die at any step. */
export async function runQuery(world, ledger, query, { temper, sleepers }) {
  const { random, time } = world;
  const caller = { user: query.user, groups: [], role: 'user' };
  const request = {
    ...defaults,
    jobId: query.name,
    queue: query.queue,
    slots: query.slots,
    tag: query.priority > 0 ? 'urgent' : undefined,
    ttlSeconds: random.chance(0.03) ? 40 : random.pick(temper.lives ?? [2, 2, 3]),
    waitSeconds: random.pick(temper.waits ?? [0, 0, 1]),
    queueTimeoutSeconds: random.pick(temper.timeouts),
  };
  const fate = random.pick(
    temper.fates ?? ['runs', 'runs', 'runs', 'runs', 'runs', 'cancels', 'dies'],
  );
  const fateAt = time.now() + random.between(0, random.pick([50, 1500]));
  const runMs = random.between(0, random.pick(temper.runsMs));
  ledger.arrives(query);

  let answer = await world.insist(
    ({ leases }) => leases.allocate(caller, request),
    `${query.name} allocate`,
  );
  const leaseId = answer.reply?.leaseId;
  query.leaseId = leaseId;
  const renew = (waitSeconds) =>
    world.insist(({ leases }) => leases.renew(caller, leaseId, waitSeconds), `${query.name} renew`);

  while (answer.reply) {
    const { state, heldMs, expiresInMs, position, retryAfterMs, wakeKey } = answer.reply;
    const until = answer.sentAt + heldMs + expiresInMs;
    if (state === 'granted') ledger.granted(query, until);
    else ledger.queued(query, answer.sentAt, until, position);
    if (fate === 'dies' && time.now() >= fateAt)
      return ledger.dies(query, request.ttlSeconds * 1000);

    const endsAt = Math.min(
      (query.grantedAt ?? Infinity) + runMs,
      fate === 'cancels' ? fateAt : Infinity,
    );
    // Under faults some renew at the last moment, which is when a reclaim can race with them.
    const share = ledger.hasFaults ? random.pick(temper.renewsAt) : 0.6;
    const renewAt =
      time.now() + (state === 'granted' ? (until - time.now()) * share : retryAfterMs);
    sleepers.set(wakeKey, query);
    await time.sleep(Math.min(renewAt, endsAt) - time.now());
    sleepers.delete(wakeKey);
    if (time.now() >= endsAt) break;
    answer = await renew(request.waitSeconds);
  }
  if (answer.code) ledger.ended(query, answer.code);

  ledger.stops(query);
  if (leaseId) {
    const { reply, sentAt } = await world.insist(
      ({ leases }) => leases.release(caller, leaseId, {}),
      `${query.name} release`,
    );
    for (const { wakeKey, expiresInMs } of reply.granted) {
      if (sleepers.has(wakeKey)) ledger.granted(sleepers.get(wakeKey), sentAt + expiresInMs);
    }
  }
  ledger.isGone(query);
}
