import { describe, expect, it, vi } from 'vitest';
import { Sluice } from '../../clients/sdk/index.ts';
import { aborted, cutOff, latch } from './support.ts';
import { inVirtualTime } from './virtual-time.ts';

const etl = { queue: 'etl', ttlSeconds: 3 };
const queues = { etl: { limit: 1, direct: true } };

/** Moves the clocks on and runs no timer, as when a process is suspended or its event loop is blocked. */
function stall(ms) {
  const now = performance.now.bind(performance);
  performance.now = () => now() + ms;
  vi.setSystemTime(Date.now() + ms);
}

/** The next reply reaches its caller only after a stall, and after `meanwhile`. */
function stallNextReply(network, ms, meanwhile = () => {}) {
  network.intercept = async (_request, forward) => {
    network.intercept = (_next, forwardNext) => forwardNext();
    const reply = await forward();
    stall(ms);
    await meanwhile();
    return reply;
  };
}

describe('a process that stalls', () => {
  it('starts no work on a grant whose slot has gone to another', async () => {
    const { sluice, network, newClient } = await inVirtualTime({ queues });
    stallNextReply(network, 10_000, () => newClient().sluice.api.allocate(etl));
    const work = vi.fn();
    await expect(sluice.withLease(etl, work)).rejects.toMatchObject({
      name: 'NotAdmittedError',
      code: 'lease-expired',
    });
    expect(work).not.toHaveBeenCalled();
  });

  it('starts no work on a grant that came while it waited', async () => {
    const { sluice, network, pass } = await inVirtualTime({ queues });
    const { leaseId } = await sluice.api.allocate(etl);
    const [queued, work] = [latch(), vi.fn()];
    const waited = sluice.withLease({ ...etl, onQueued: queued.open }, work).catch((e) => e);
    await queued.opened;
    await sluice.api.release({ leaseId });
    stallNextReply(network, 10_000);
    await pass(1000);
    expect(await waited).toMatchObject({ name: 'NotAdmittedError', code: 'lease-expired' });
    expect(work).not.toHaveBeenCalled();
  });

  it('fails work that blocked the event loop past its lease, and tells onLost', async () => {
    const { sluice } = await inVirtualTime({ queues });
    const onLost = vi.fn();
    await expect(sluice.withLease({ ...etl, onLost }, () => stall(4000))).rejects.toMatchObject({
      name: 'LeaseLostError',
    });
    expect(onLost).toHaveBeenCalledOnce();
  });

  it('tells onLost at the release, and keeps the result, if the caller would carry on', async () => {
    const { sluice } = await inVirtualTime({ queues });
    const onLost = vi.fn();
    const work = () => stall(4000) ?? 'rows';
    expect(await sluice.withLease({ ...etl, onLost, whenLost: 'continue' }, work)).toBe('rows');
    expect(onLost).toHaveBeenCalledOnce();
  });

  it('launches no engine under a lock that has passed to another', async () => {
    const { sluice, network, newClient } = await inVirtualTime();
    stallNextReply(network, 3_600_000, () => newClient().sluice.api.acquireEngine());
    const caller = new AbortController();
    const launch = vi.fn(() => caller.abort());
    const options = { launch, waitSeconds: 0, signal: caller.signal, onWait: () => caller.abort() };
    await expect(sluice.withEngine(options, () => {})).rejects.toThrow('abort');
    expect(launch).not.toHaveBeenCalled();
  });

  it('starts no work in a session that has expired', async () => {
    const { sluice, network } = await inVirtualTime();
    const { engineId, engineToken } = await sluice.api.acquireEngine();
    await sluice.api.registerEngine({ engineId, engineToken, endpoint: 'gone' });
    stallNextReply(network, 3_600_000);
    const launch = () => Promise.reject(new Error('A new engine is needed.'));
    await expect(sluice.withEngine({ launch }, () => 'ran')).rejects.toThrow('new engine');
  });

  it('starts no engine whose launch has been given up', async () => {
    const { sluice, network } = await inVirtualTime();
    const { engineId, engineToken } = await sluice.api.acquireEngine();
    stallNextReply(network, 3_600_000, () => sluice.api.acquireEngine());
    await expect(sluice.runEngine({ engineId, engineToken }, () => 'ran')).rejects.toMatchObject({
      code: 'stopped',
    });
  });
});

describe('against a silent server', () => {
  const silence = (signal) => aborted(signal).then(cutOff);

  async function secondsToFail(call) {
    const startedAt = performance.now();
    const failed = call().then(expect.unreachable, () => performance.now() - startedAt);
    await vi.advanceTimersByTimeAsync(100_000);
    return Math.round((await failed) / 1000);
  }

  it.each([
    ['a listing', 5, 2000, (sluice) => sluice.api.listQueues()],
    ['a lease', 5, 1000, (sluice) => sluice.acquireLease(etl)],
    ['a lease with a timeout', 5, 10_000, (s) => s.acquireLease({ queueTimeoutSeconds: 5 })],
    ['a held call', 13, 1000, (sluice) => sluice.api.allocate({ waitSeconds: 8 })],
    ['a call that is held by default', 25, 1000, (sluice) => sluice.api.acquireEngine()],
    ['a profile', 35, 1000, (sluice) => sluice.readProfile({ jobId: 'j' })],
  ])('%s fails after %d s', async (_name, seconds, retryForMs, call) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    const transport = (_request, signal) => silence(signal);
    const sluice = new Sluice({ url: 'http://127.0.0.1', token: 't', transport, retryForMs });
    const taken = await secondsToFail(() => call(sluice)).finally(() => vi.useRealTimers());
    expect(taken).toBe(seconds);
  });

  it('a waiter keeps its own timeout', async () => {
    const { sluice, network } = await inVirtualTime({ queues });
    await sluice.api.allocate({ queue: 'etl' });
    const queued = latch();
    const waited = sluice.acquireLease({ ...etl, queueTimeoutSeconds: 5, onQueued: queued.open });
    await queued.opened;
    network.intercept = ({ signal }) => silence(signal);
    expect(await secondsToFail(() => waited)).toBe(12);
  });
});
