import { describe, expect, it } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { httpCaller } from '../support/http-caller.ts';
import { isWrite, startSharedStore } from '../support/shared-store.ts';
import { richConfig, send, validRequests } from './valid-requests.ts';

/**
 * The status that each caller gets for a valid request about something of the owner's. A stranger
 * has no token, or a forged one. The other user is in the owner's group.
 */
// biome-ignore format: a table
const statuses = {
  //                   stranger other owner service admin
  health:             [200,     200,  200,  200,    200],
  whoami:             [401,     200,  200,  200,    200],

  allocate:           [401,     200,  200,  200,    200],
  explain:            [401,     200,  200,  200,    200],
  renew:              [401,     404,  200,  200,    200],
  renewMany:          [401,     200,  200,  200,    200],
  release:            [401,     404,  200,  200,    200],
  deleteLease:        [401,     404,  200,  200,    200],
  getLease:           [401,     404,  200,  200,    200],
  revoke:             [401,     403,  403,  403,    200],
  cancel:             [401,     404,  200,  200,    200],
  sync:               [401,     403,  403,  200,    200],

  listQueues:         [401,     200,  200,  200,    200],
  getQueue:           [401,     200,  200,  200,    200],
  listQueueLeases:    [401,     200,  200,  200,    200],
  getQueueLimits:     [401,     403,  403,  200,    200],
  changeQueueLimits:  [401,     403,  403,  403,    200],
  pauseQueue:         [401,     403,  403,  403,    200],
  resumeQueue:        [401,     403,  403,  403,    200],

  getConfig:          [401,     403,  403,  200,    200],
  putConfig:          [401,     403,  403,  403,    200],
  listConfigVersions: [401,     403,  403,  200,    200],
  getConfigVersion:   [401,     403,  403,  200,    200],

  acquireEngine:      [401,     200,  200,  200,    200],
  // The engine's token is what authorises these three.
  registerEngine:     [401,     200,  200,  200,    200],
  engineHeartbeat:    [401,     200,  200,  200,    200],
  engineStopped:      [401,     200,  200,  200,    200],
  engineUnreachable:  [401,     404,  200,  200,    200],
  renewSession:       [401,     404,  200,  200,    200],
  endSession:         [401,     404,  200,  200,    200],
  listEngines:        [401,     200,  200,  200,    200],
  getEngine:          [401,     404,  200,  200,    200],
  drainEngine:        [401,     403,  403,  403,    200],

  listJobs:           [401,     200,  200,  200,    200],
  getUsage:           [401,     200,  200,  200,    200],
  exportQueries:      [401,     200,  200,  200,    200],
  getJob:             [401,     404,  200,  200,    200],
  putPlanningPart:    [401,     404,  200,  200,    200],
  putExecutorPart:    [401,     404,  200,  200,    200],
  putTailPart:        [401,     404,  200,  200,    200],
  putFullProfile:     [401,     404,  200,  200,    200],
  postTrinoEvent:     [401,     403,  403,  200,    200],
  createUpload:       [401,     404,  200,  200,    200],
  getProfile:         [401,     404,  200,  200,    200],
  getOutline:         [401,     404,  200,  200,    200],
  getDiagnosis:       [401,     404,  200,  200,    200],
  appendLogs:         [401,     404,  200,  200,    200],
  createBundle:       [401,     404,  200,  200,    200],
  getBundle:          [401,     404,  200,  200,    200],
};

async function startScene() {
  const store = await startSharedStore();
  const sluice = await store.startServer({ config: richConfig });
  const as = (user, ...groups) => sluice.as(user, ['team', ...groups]);
  const callers = {
    stranger: httpCaller(sluice.url, undefined),
    other: as('other'),
    owner: as('owner'),
    service: as('gateway', 'sluice-services'),
    admin: as('admin', 'sluice-admins'),
  };
  const forger = httpCaller(sluice.url, {
    secret: 'a guess',
    user: 'a',
    groups: ['sluice-admins'],
  });
  return { ...callers, callers, forger, store };
}

describe('roles', () => {
  it('has a row for every route', () => {
    expect(Object.keys(statuses).sort()).toEqual(Object.keys(routes).sort());
  });

  it('answers each caller as the table says, and writes nothing for one that it refuses', async () => {
    const { callers, owner, forger, store } = await startScene();
    for (const [name, expected] of Object.entries(statuses)) {
      store.clock.advance(3_600_000);
      const answered = [];
      let request;
      for (const caller of [forger, ...Object.values(callers)]) {
        if (!request || answered.at(-1) === 200) request = await validRequests[name](owner);
        store.proxy.requests = [];
        const { status } = await send(caller, name, request);
        answered.push(status);
        if (status >= 400) expect.soft(store.proxy.requests.filter(isWrite), name).toEqual([]);
      }
      expect.soft(answered, name).toEqual([expected[0], ...expected]);
    }
  }, 180_000);

  it.each([
    ['listQueueLeases', 'leases'],
    ['listEngines', 'engines'],
    ['listJobs', 'jobs'],
  ])("shows in %s nothing of the owner's to another user", async (name, field) => {
    const { other, owner, service, admin } = await startScene();
    const request = await validRequests[name](owner);
    const counts = [other, owner, service, admin].map(
      async (caller) => (await send(caller, name, request)).body[field].length,
    );
    expect(await Promise.all(counts)).toEqual([0, 1, 1, 1]);
  });

  it("renews nothing of the owner's in another user's batch", async () => {
    const { other, owner } = await startScene();
    const { body } = await send(other, 'renewMany', await validRequests.renewMany(owner));
    expect(body.leases).toMatchObject([{ status: 404 }]);
  });

  it('lets only services and admins name a user, on each route that takes one in its body', async () => {
    const { other, owner, service, admin } = await startScene();
    const naming = Object.keys(routes).filter((name) => routes[name].body?.shape?.user);
    expect(naming).toContain('allocate');
    for (const name of naming) {
      const answered = [];
      for (const caller of [other, service, admin]) {
        const request = await validRequests[name](owner);
        const groups = routes[name].body.shape.groups && ['team'];
        const body = { ...request.body, user: 'owner', groups };
        answered.push((await send(caller, name, { ...request, body })).status);
      }
      expect.soft(answered, name).toEqual([403, 200, 200]);
    }
  });
});
