import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseAddress } from '../../clients/proxy/core/address.ts';
import { Predictor } from '../../clients/proxy/core/predictor.ts';
import { Stop } from '../../clients/proxy/core/stop.ts';
import { shapeOf } from '../../shared/masking/shape.ts';
import { cutOff, latch, patiently } from '../sdk/support.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { anyPort, proxyFor } from './support.ts';

/** A proxy with no protocol, whose queries end when the test says so. */
async function bareProxy(config, options = {}) {
  const server = options.server ?? (await startSluice({ config }));
  let guard;
  const adapter = async (context) => {
    guard = context.guard;
    return { address: anyPort, drain: async () => {}, close() {} };
  };
  const proxy = await proxyFor(server, adapter, options);
  function submit(sql, fields = {}) {
    const [started, stopped, queued] = [latch(), latch(), latch()];
    const cancels = [];
    const guarded = guard.submit(
      { user: 'ann', sql, shape: shapeOf(sql), ...fields },
      {
        run(lease) {
          started.open(lease);
          return stopped.opened;
        },
        cancel: async (stop) => cancels.push(stop.reason),
        onQueued: queued.open,
      },
    );
    return { guarded, cancels, started: started.opened, queued: queued.opened, end: stopped.open };
  }
  return { server, proxy, guard, submit };
}

const oneSlot = { queues: { SMALL: { limit: 1 } } };

describe('a proxy', () => {
  it('frees the slot of a stopped query only when the engine has stopped it', async () => {
    const { submit } = await bareProxy(oneSlot);
    const first = submit('SELECT 1');
    await first.started;
    const second = submit('SELECT 2');
    expect((await second.queued).reason).toContain('queues.SMALL.limit');
    first.guarded.stop(new Stop('canceled', 'Its client has gone.'));
    await expect.poll(() => first.cancels, patiently).toContain('canceled');
    await expect.poll(() => first.cancels.length, patiently).toBeGreaterThan(1);
    expect(second.guarded.hasStarted).toBe(false);
    first.end();
    await second.started;
    second.end();
    expect(await second.guarded.ended).toEqual({ ran: true });
  });

  it("tells a client why its query ended, without what is meant for the API's callers", async () => {
    const queues = {
      SMALL: { limit: 1, queueTimeoutSeconds: 0.05 },
      LARGE: { limit: 0, maxQueued: 0 },
    };
    const { server, submit, guard } = await bareProxy({ queues });
    const requestFor = guard.requestFor.bind(guard);
    guard.requestFor = (...input) => ({ ...requestFor(...input), ttlSeconds: 2 });
    const revoked = submit('SELECT 1');
    const { leaseId } = await revoked.started;
    const refused = [submit('SELECT 2'), submit('SELECT 3', { cost: 1e12 })];
    await Promise.all(refused.map(({ guarded }) => guarded.ended));
    await server.admin.post(`/v1/leases/${leaseId}/revoke`, { reason: 'Too costly. Ask Bo.' });
    await expect.poll(() => revoked.cancels, patiently).toContain('revoked');
    revoked.end();
    const endings = await Promise.all([...refused, revoked].map(({ guarded }) => guarded.ended));
    expect(endings.map(({ stop }) => stop.message)).toEqual([
      'SMALL had no slot within 0.05 s.',
      'queues.LARGE.maxQueued is reached.',
      'This query was revoked (Too costly. Ask Bo.).',
    ]);
  });

  it('lets no statement follow one that broke a lock cycle, since it has no slot', async () => {
    const { submit } = await bareProxy(oneSlot);
    const next = { user: 'ann', sql: 'SELECT 3', shape: shapeOf('SELECT 3') };
    const first = submit('SELECT 1');
    await first.started;
    const second = submit('SELECT 2');
    await second.queued;
    second.guarded.breakLockCycle();
    const follows = [first, second].map(({ guarded }) => guarded.follow(next));
    first.end();
    second.end();
    expect(follows).toEqual([true, false]);
  });

  it('routes by the groups in its file, follows the file, and logs no SQL', async () => {
    const groups = join(await scratchFolder(), 'groups.yaml');
    await writeFile(groups, 'interns: [ann]');
    const rules = [{ name: 'no', when: { group: 'interns' }, reject: 'Ask first.' }];
    const { submit, proxy } = await bareProxy({ rules }, { groups });
    const { ran, stop } = await submit('SELECT salary FROM staff').guarded.ended;
    expect([ran, stop.reason]).toEqual([false, 'rejected-by-rule']);
    expect(await proxy.metric('queries_total', 'rejected-by-rule')).toBe(1);

    await writeFile(groups, 'interns: [bob, eve]');
    await expect.poll(() => proxy.logs.at(-1).message, patiently).toMatch(/groups again/);
    const allowed = submit('SELECT salary FROM staff');
    await allowed.started;
    allowed.end();
    expect(JSON.stringify(proxy.logs)).not.toMatch(/salary/i);
  });

  it('refuses waiters and cancels what runs when its time to drain is over', async () => {
    const { submit, proxy } = await bareProxy(oneSlot);
    const running = submit('SELECT 1');
    await running.started;
    const waiting = submit('SELECT 2');
    expect((await proxy.get('/health')).status).toBe(200);
    const stopped = proxy.stop();
    expect((await waiting.guarded.ended).stop.reason).toBe('shutdown');
    expect((await proxy.get('/health')).status).toBe(503);
    expect(running.cancels).toContain('shutdown');
    running.end();
    await stopped;
  });

  it('knows from usage which shapes are slow, as soon as it has started', async () => {
    const server = await startSluice();
    const { body } = await server.admin.post('/v1/leases', { sql: 'SELECT slow(1)' });
    server.clock.advance(20_000);
    await server.admin.post(`/v1/leases/${body.leaseId}/release`, { outcome: 'completed' });
    server.clock.advance(120_000);
    await server.cleanUp();
    const query = (await bareProxy({}, { server })).submit('select slow(2)');
    expect((await query.started).queue).toBe('LARGE');
    query.end();
  });

  it('runs one query at a time if it has never reached Sluice', async () => {
    const { submit, proxy } = await bareProxy({}, { intercept: cutOff });
    const [first, second] = [submit('SELECT 1'), submit('SELECT 2')];
    await first.started;
    expect(await proxy.metric('waiting')).toBe(1);
    first.end();
    await second.started;
    second.end();
    expect(await proxy.metric('past_limit_total', 'outage')).toBe(2);
  });

  it('does not take a 429 for an outage', async () => {
    const intercept = async () => ({ status: 429, headers: {}, text: '' });
    const { submit } = await bareProxy({}, { intercept });
    expect(await submit('SELECT 1').guarded.ended).toMatchObject({ ran: false });
  });

  it('cancels a query whose lease Sluice refuses to renew', async () => {
    const { submit, proxy, guard } = await bareProxy(oneSlot);
    const requestFor = guard.requestFor.bind(guard);
    guard.requestFor = (...input) => ({ ...requestFor(...input), ttlSeconds: 2 });
    const query = submit('SELECT 1');
    await query.started;
    const { intercept } = proxy.network;
    proxy.network.intercept = async () => ({ status: 429, headers: {}, text: '' });
    await expect.poll(() => query.cancels, patiently).toContain('unavailable');
    proxy.network.intercept = intercept;
    query.end();
  });

  it('does not start without the service role', async () => {
    const server = await startSluice();
    const starting = proxyFor(server, () => {}, { caller: server.as('ann') });
    await expect(starting).rejects.toThrow(/needs the service role/);
  });
});

describe('prediction', () => {
  const trained = (runsMs) => {
    const predictor = new Predictor();
    for (const ms of runsMs) predictor.begin('a', 0)(ms, true);
    return predictor;
  };

  it('is not misled by the runs that a busy engine slowed down', () => {
    expect(trained([6, 900, 7, 800, 700, 6]).expectedMs('a', 0)).toBe(6);
  });

  it('follows a shape that has become slow', () => {
    expect(trained([...Array(50).fill(5), ...Array(13).fill(4000)]).expectedMs('a', 0)).toBe(4000);
  });

  it('knows nothing of a new shape, until its first run has gone on for a while', () => {
    const predictor = new Predictor();
    expect(predictor.expectedMs('a', 0)).toBeUndefined();
    predictor.begin('a', 1000);
    predictor.begin('a', 12_000);
    expect(predictor.expectedMs('a', 13_000)).toBe(12_000);
  });

  it('takes a run that was cut short only as a lower bound', () => {
    const predictor = new Predictor();
    predictor.begin('a', 0)(2, false);
    expect(predictor.expectedMs('a', 0)).toBeUndefined();
    predictor.begin('a', 0)(60_000, false);
    expect(predictor.expectedMs('a', 0)).toBe(60_000);
  });
});

it.each([
  ['6432', { host: '127.0.0.1', port: 6432 }],
  ['db.internal:5432', { host: 'db.internal', port: 5432 }],
  ['[::1]:5432', { host: '::1', port: 5432 }],
  ['postgres://db:5432', undefined],
  ['db', undefined],
  ['db:70000', undefined],
])('reads the address %s', (text, address) => {
  expect(parseAddress(text)).toEqual(address);
});
