import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import {
  ask,
  atOnce,
  granted,
  putConfig,
  queued,
  release,
  renew,
  states,
  totals,
} from '../admission/lease-calls.ts';
import { openBundle, unzip } from '../bundles/open-bundle.ts';
import { endpointOf, poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, profile, report, thread, upload } from '../profiles/fixtures.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { scratchFolder } from '../support/sluice.ts';
import { installFirstRelease, startRelease, today } from '../upgrading/releases.ts';

let first;
beforeAll(async () => {
  first = await installFirstRelease();
  return first.remove;
});

async function ok(sent) {
  const { status, text, body } = await sent;
  expect(status, text).toBe(200);
  return body;
}

describe('the first release and this one, on one table', () => {
  const withLimit = (limit) => ({
    queues: {
      plain: { limit, lookahead: 2, direct: true },
      fair: { limit, perUserLimit: 2, fairShare: true, direct: true },
      left: { limit: 100, direct: true },
      right: { limit: 100, direct: true },
    },
    capacities: { shared: { limit, shares: { left: 2, right: 1 } } },
  });
  const gateOf = { plain: 'plain', fair: 'fair', left: 'shared', right: 'shared' };
  const patiently = { timeout: 60_000 };

  it('pass no limit and keep granting, while each of them changes the limit under load', async () => {
    const { proxy } = await startSharedStore();
    proxy.requests = undefined;
    const servers = [];
    for (const version of [first, today]) {
      const flags = ['--data-dir', await scratchFolder(), '--dynamodb-endpoint', proxy.url];
      servers.push(await startRelease(version, ...flags));
    }
    await ok(putConfig(servers[0].admin, withLimit(3)));
    await ok(servers[1].admin.get('/v1/config'));

    // A query counts from when its grant arrives until before its release leaves, which is within
    // the time that it holds its slot. `allowed` rises before a limit does, and falls after.
    const running = new Set();
    const count = (test) => [...running].filter(test).length;
    const breaches = [];
    let [allowed, isOver, grants] = [3, false, []];

    /** Sends each call to either release, and again if that is busy. */
    async function toEither(user, call) {
      for (;;) {
        const by = Math.round(Math.random());
        const { status, body, text } = await call(servers[by].as(user));
        if (status < 300) return { ...body, by };
        if (status !== 503) throw new Error(`${['The first', 'This'][by]} release said ${text}`);
        await delay(50);
      }
    }

    async function query(user, queue) {
      const request = { queue, jobId: randomUUID(), ttlSeconds: 120, waitSeconds: 1 };
      let lease = await toEither(user, (caller) => ask(caller, request));
      while (lease.state === 'queued') {
        await delay(Math.min(lease.retryAfterMs, 200));
        lease = await toEither(user, (caller) => renew(caller, lease, 1));
      }
      const own = { user, gate: gateOf[queue], by: lease.by };
      running.add(own);
      const inGate = count(({ gate }) => gate === own.gate);
      const ofUser = count((each) => each.gate === 'fair' && each.user === user);
      if (inGate > allowed || ofUser > 2) breaches.push({ ...own, inGate, allowed, ofUser });
      grants.push({ ...own, inGate });
      // On a busy machine grants are far apart, and a short query would never meet another.
      for (let turns = 0; turns < 20; turns++) {
        await delay(100);
        if (count(({ gate }) => gate === own.gate) >= allowed) break;
      }
      running.delete(own);
      await toEither(user, (caller) => release(caller, lease, { outcome: 'completed' }));
    }

    const queues = ['plain', 'plain', 'fair', 'fair', 'left', 'right'];
    const load = atOnce(36, async (i) => {
      while (!isOver) await query(`user-${i % 5}`, queues[i % queues.length]);
    });

    /** Waits until both releases have granted from every gate, and each gate has been this full. */
    async function untilBusy(atLeast) {
      grants = [];
      const idle = () =>
        ['plain', 'fair', 'shared'].flatMap((name) => {
          const own = grants.filter(({ gate }) => gate === name);
          const byRelease = [0, 1].map((i) => own.filter(({ by }) => by === i).length);
          const fullest = Math.max(...own.map(({ inGate }) => inGate));
          return Math.min(...byRelease) >= 4 && fullest >= atLeast
            ? []
            : { name, byRelease, fullest };
        });
      await Promise.race([load, expect.poll(idle, patiently).toEqual([])]);
    }

    async function changeLimit({ admin }, limit) {
      allowed = Math.max(allowed, limit);
      await ok(putConfig(admin, withLimit(limit)));
      if (limit === allowed) return untilBusy(limit - 1);
      // Leases that held a slot before a limit was lowered keep it, though they have yet to hear of it.
      for (const queue of Object.keys(gateOf)) {
        const held = async () => {
          const status = await totals(admin, queue);
          return (status.capacity ?? status).running;
        };
        await expect.poll(held, patiently).toBeLessThanOrEqual(limit);
      }
      allowed = limit;
      await untilBusy(limit);
    }

    try {
      await untilBusy(3);
      await changeLimit(servers[1], 5);
      await changeLimit(servers[0], 2);
      await changeLimit(servers[0], 4);
      await changeLimit(servers[1], 2);
    } finally {
      isOver = true;
    }
    await load;
    expect(breaches).toEqual([]);
    for (const { admin } of servers) {
      const left = (await ok(admin.get('/v1/queues'))).queues.filter(({ running }) => running > 0);
      expect(left).toEqual([]);
    }
  });

  it('share a slot, in which this one remembers the engines that have gone', async () => {
    const { proxy } = await startSharedStore();
    const callers = [];
    for (const version of [first, today]) {
      const flags = ['--data-dir', await scratchFolder(), '--dynamodb-endpoint', proxy.url];
      callers.push(poolCalls((await startRelease(version, ...flags)).as('ann')));
    }
    const [earlier, later] = callers;
    const crashed = await earlier.start();
    await ok(later.stopped(crashed, { error: 'OOM killed' }));

    const launch = await earlier.acquire();
    expect(launch).toMatchObject({ action: 'launch', lastError: 'OOM killed' });
    await ok(later.register(launch));
    expect(await earlier.acquire()).toMatchObject({ endpoint: endpointOf(launch) });
    expect(await earlier.list()).toMatchObject([{ engineId: launch.engineId, sessions: 2 }]);
    await ok(earlier.stopped(launch));
    expect(await ok(later.http.get('/v1/engines'))).toMatchObject({
      engines: [],
      gone: [{ engineId: crashed.engineId, error: 'OOM killed' }],
    });
  });
});

describe('what the first release stored', () => {
  const file = {
    queues: {
      q: { limit: 1, lookahead: 1, direct: true },
      fair: { limit: 2, perUserLimit: 1, fairShare: true, direct: true },
      member: { limit: 5, direct: true },
    },
    capacities: { shared: { limit: 1, shares: { member: 1 } } },
    rules: [
      { name: 'urgent', when: { tag: 'urgent', user: ['ann', 'svc_.*'] }, priority: 5 },
      { name: 'no', when: { label: 'no', hours: '0-24', timeZone: 'UTC' }, reject: 'No' },
    ],
    pools: {
      size: 2,
      policy: 'POLLING',
      maxEnginesPerUser: 3,
      heartbeatTimeoutSeconds: 600,
      sessionTtlSeconds: 600,
    },
  };
  const life = { ttlSeconds: 600 };

  /** Has a server store every kind of item and object, and returns what is needed to use them. */
  async function storeEverything({ as, admin }) {
    const ann = as('ann');
    await ok(putConfig(admin, { ...file, costThreshold: 7 }));
    await ok(admin.post('/v1/queues/LARGE/pause', { reason: 'Repairs' }));

    const sql = "SELECT * FROM t WHERE a = 'b'";
    const described = { sql, externalId: 'x-1', metadata: { team: ['bi'] } };
    const ended = await granted(ann, { jobId: 'ended', ...described });
    await ok(release(ann, ended, { outcome: 'failed', error: 'Out of memory' }));
    expect((await ask(ann, { jobId: 'refused', label: 'no' })).status).toBe(403);
    // In each line, the first holds the slot, and the last has a ticket.
    const lines = [];
    for (const queue of ['q', 'fair', 'member']) {
      const line = [await granted(ann, { queue, jobId: `${queue}-0`, ...life })];
      for (const i of [1, 2])
        line.push(await queued(ann, { queue, jobId: `${queue}-${i}`, ...life }));
      lines.push(line);
    }

    const [whole, parts] = [attemptPath('ended'), attemptPath('parts')];
    await ok(upload(ann, whole, 'full', JSON.stringify(profile([], { state: 4, plan: 'Scan' }))));
    const records = [{ timestamp: Date.now(), level: 'ERROR', message: 'Out of memory' }];
    await ok(ann.post(`${whole}/logs`, { records }));
    await ok(ann.put(`${parts}/profile/planning`, profile([], { state: 1 })));
    await ok(ann.put(`${parts}/profile/executors/a`, report(1, [[0, thread(0)]])));
    await ok(ann.put(`${parts}/profile/tail`, profile()));
    const pending = await ok(ann.post(`${attemptPath('ended', 1)}/uploads`, {}));
    await fetch(pending.url, { method: 'PUT', body: JSON.stringify(profile()) });
    const bundle = await openBundle(ann, 'ended', { redaction: 'identifiers' });

    const pools = poolCalls(ann);
    const ready = await pools.start({}, { attributes: { version: '1' } });
    const launching = await pools.acquire();
    const draining = await pools.start({ engineType: 'TRINO', poolSize: 0 });
    await ok(poolCalls(admin).drain(draining));
    return { lines, pending, bundle, ready, launching, draining };
  }

  /** All that an admin can read, without figures that move with the clock, or worded reasons. */
  async function everythingShown({ admin }) {
    const paths = [
      ...['', '/versions', '/versions/0', '/versions/1'].map((rest) => `/v1/config${rest}`),
      ...['', '/q/leases', '/fair/leases', '/member/leases'].map((rest) => `/v1/queues${rest}`),
      ...['', '?user=ann', '?queue=q', '?state=rejected', '?externalId=x-1'].map(
        (q) => `/v1/jobs${q}`,
      ),
      ...['ended', 'refused', 'parts', 'q-0', 'q-2'].map((jobId) => `/v1/jobs/${jobId}`),
      ...['ended', 'parts'].map((jobId) => `${attemptPath(jobId)}/profile`),
      '/v1/engines',
    ];
    const moving = /^(wait|run|oldestWait|age|idle|expiresIn|drainEndsIn)Ms$|^reason$/;
    const shown = {};
    for (const path of paths) {
      const text = JSON.stringify(await ok(admin.get(path)));
      shown[path] = JSON.parse(text, (key, value) => (moving.test(key) ? undefined : value));
    }
    return shown;
  }

  it('opens whole in this one, and its leases, engines and uploads go on', async () => {
    const dataDir = await scratchFolder();
    await writeFile(join(dataDir, 'sluice.json'), JSON.stringify(file));
    const flags = ['--data-dir', dataDir, '--config', join(dataDir, 'sluice.json')];
    const before = await startRelease(first, ...flags);
    const { lines, pending, bundle, ready, launching, draining } = await storeEverything(before);
    const shown = await everythingShown(before);
    await before.stop();

    // The file is the same, so it must not be applied over the change that was made live.
    const after = await startRelease(today, ...flags);
    expect(await everythingShown(after)).toMatchObject(shown);

    const ann = after.as('ann');
    for (const line of lines) {
      for (; line.length > 0; await ok(release(ann, line.shift()))) {
        expect(await states(ann, line)).toEqual(line.map((_, i) => (i ? 'queued' : 'granted')));
      }
    }
    expect((await ask(ann, { jobId: 'ended' })).body.code).toBe('released');
    const explain = (user) =>
      ok(after.as(user).post('/v1/routing/explain', { cost: 8, tag: 'urgent' }));
    expect(await explain('ann')).toMatchObject({ queue: 'LARGE', priority: 5 });
    expect(await explain('svc_etl')).toMatchObject({ priority: 0 });

    const built = await ok(ann.get(`/v1/jobs/ended/support-bundle/${bundle.reply.bundleId}`));
    const bytes = Buffer.from(await (await fetch(built.url)).arrayBuffer());
    expect(await unzip(bytes)).toEqual(bundle.texts);
    const again = await openBundle(ann, 'ended', { redaction: 'identifiers' });
    for (const name of ['profile_attempt_0.json', 'log_attempt_0.json']) {
      expect(again.json(name)).toEqual(bundle.json(name));
    }
    await ok(ann.put(`${attemptPath('ended', 1)}/profile/full?uploadId=${pending.uploadId}`));

    const pools = poolCalls(ann);
    expect(await pools.directive(ready)).toBe('run');
    expect(await pools.directive(draining)).toBe('drain');
    await ok(pools.renew(ready));
    await ok(pools.register(launching));
    for (const engine of [ready, launching]) {
      expect(await pools.acquire()).toMatchObject({ endpoint: endpointOf(engine) });
    }
    expect((await pools.tryAcquire({ engineType: 'FLINK' })).body.code).toBe('engine-limit');
  });
});
