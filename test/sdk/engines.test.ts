import { describe, expect, it, onTestFinished } from 'vitest';
import { EngineError } from '../../clients/sdk/index.ts';
import { stillClock } from '../support/clocks.ts';
import { startSluice } from '../support/sluice.ts';
import { aborted, clientOf, cutOff, latch } from './support.ts';
import { inVirtualTime } from './virtual-time.ts';

/** Renewals come often, and the clock stands still, so that nothing expires if one is late. */
async function startPool() {
  const pools = { sessionTtlSeconds: 1, heartbeatTimeoutSeconds: 1 };
  const server = await startSluice({ config: { pools }, clock: stillClock() });
  const { sluice, network } = clientOf(server);
  const shutdown = new AbortController();
  const engines = [];
  onTestFinished(async () => {
    shutdown.abort();
    await Promise.allSettled(engines.map(({ ended }) => ended));
  });

  function launch({ engineId, engineToken }, options = {}) {
    const engine = { engineId };
    engines.push(engine);
    const asked = { engineId, engineToken, signal: shutdown.signal, ...options };
    engine.ended = sluice.runEngine(asked, async ({ register, signal, draining }) => {
      engine.draining = draining;
      await register({ endpoint: `engine-${engines.length}`, attributes: { version: '1' } });
      return aborted(signal);
    });
    return engine.ended;
  }
  const list = async () => (await sluice.api.listEngines()).engines;
  return { sluice, network, launch, engines, list, admin: clientOf(server, server.admin).sluice };
}

describe('withEngine', () => {
  it('launches one engine for many sessions, and ends each session', async () => {
    const { sluice, launch, engines, list } = await startPool();
    const use = () => sluice.withEngine({ launch }, ({ endpoint }) => endpoint);
    expect(await Promise.all(Array.from({ length: 8 }, use))).toEqual(Array(8).fill('engine-1'));
    expect(engines).toHaveLength(1);
    expect(await list()).toMatchObject([{ state: 'ready', sessions: 0 }]);
  });

  it('frees the slot when the launcher fails, and keeps the token out of the error', async () => {
    const { sluice, list } = await startPool();
    let token;
    const launch = ({ env }) => {
      token = env.SLUICE_ENGINE_TOKEN;
      throw new Error(`cannot run --token ${token}`);
    };
    const error = await sluice.withEngine({ launch }, () => {}).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(EngineError);
    expect(error.message).toContain('cannot run --token');
    expect(error.message).not.toContain(token);
    expect(await list()).toEqual([]);
  });

  it('fails with the reason that a dying engine gave, and launches no other', async () => {
    const { sluice, list } = await startPool();
    const die = () => Promise.reject(new Error('out of memory'));
    const launch = (engine) => void sluice.runEngine(engine, die).catch(() => {});
    await expect(sluice.withEngine({ launch }, () => {})).rejects.toThrow('out of memory');
    expect(await list()).toEqual([]);
  });

  it('gives back a lock that it took in a call whose reply it never saw', async () => {
    const { sluice, network, launch, engines, list } = await startPool();
    const caller = new AbortController();
    network.intercept = async (_request, forward) => {
      const reply = await forward();
      if (caller.signal.aborted) return reply;
      caller.abort(new Error('never mind'));
      throw new Error('lost');
    };
    const used = sluice.withEngine({ launch, signal: caller.signal }, () => {});
    await expect(used).rejects.toThrow('never mind');
    expect([engines, await list()]).toEqual([[], []]);
  });

  it('gets a new engine after it reports one as unreachable', async () => {
    const { sluice, launch } = await startPool();
    await sluice.withEngine({ launch }, (session) => session.reportUnreachable(new Error('no')));
    expect(await sluice.withEngine({ launch }, ({ endpoint }) => endpoint)).toBe('engine-2');
  });

  it('tells both sides of a drain, and stops the engine after its last session', async () => {
    const { sluice, admin, launch, engines } = await startPool();
    await sluice.withEngine({ launch }, async ({ engineId, draining, signal }) => {
      await admin.api.drainEngine({ engineId });
      await Promise.all([aborted(draining), aborted(engines[0].draining)]);
      expect(signal.aborted).toBe(false);
    });
    expect(await engines[0].ended).toMatchObject({ code: 'stopped' });
  });

  it('aborts a session whose engine has been stopped', async () => {
    const { sluice, admin, launch } = await startPool();
    const reason = await sluice.withEngine({ launch }, async ({ engineId, signal }) => {
      await admin.api.drainEngine({ engineId, force: true });
      return aborted(signal);
    });
    expect(reason).toMatchObject({ name: 'EngineError', code: 'session-expired' });
  });
});

describe('runEngine', () => {
  it('stops an engine that has been cut off for too long', async () => {
    const { sluice, network, launch } = await startPool();
    const { open, opened } = latch();
    const launchOrphan = (engine) => open(launch(engine, { maxOutageSeconds: 0.5 }));
    await sluice.withEngine({ launch: launchOrphan }, () => {});
    network.intercept = cutOff;
    expect(await opened).toMatchObject({ code: 'unavailable' });
  });

  it('registers an engine that comes up during an outage, once that is over', async () => {
    const { sluice, network, pass } = await inVirtualTime();
    const launch = await sluice.api.acquireEngine();
    const { open, opened } = latch();
    const before = network.intercept;
    const running = sluice.runEngine(launch, ({ register }) => {
      network.intercept = cutOff;
      open();
      return register({ endpoint: 'engine:1' }).then(
        () => 'registered',
        () => 'gave up',
      );
    });
    await opened;
    await pass(40_000);
    network.intercept = before;
    await pass(10_000);
    expect(await running).toBe('registered');
  });

  it('starts nothing with a wrong token, or with none', async () => {
    const { sluice } = await startPool();
    const { engineId } = await sluice.api.acquireEngine();
    const serve = () => expect.unreachable();
    await expect(sluice.runEngine({ engineId, engineToken: 'x' }, serve)).rejects.toMatchObject({
      code: 'forbidden',
    });
    await expect(sluice.runEngine({}, serve)).rejects.toThrow('SLUICE_ENGINE_ID');
  });
});
