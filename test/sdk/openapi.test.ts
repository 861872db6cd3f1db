import Ajv from 'ajv/dist/2020.js';
import { expect, it } from 'vitest';
import { matchRoute } from '../../infra/local/match-route.ts';
import { openApiDocument } from '../../shared/api/openapi.ts';
import { routes } from '../../shared/api/routes.ts';
import { syncRequest } from '../kept/sync-request.ts';
import { profile, report, thread } from '../profiles/fixtures.ts';
import { realText } from '../profiles/real-files.ts';
import { startSluice } from '../support/sluice.ts';
import { clientOf } from './support.ts';

const document = JSON.parse(JSON.stringify(openApiDocument('0')));
const options = { validateFormats: false, allowUnionTypes: true };
const bodies = new Ajv(options);
const texts = new Ajv({ ...options, coerceTypes: true });

/** How a real exchange differs from the document. */
function* faultsOf({ method, url, body }, reply) {
  const { pathname, searchParams } = new URL(url);
  const { route, params } = matchRoute(method, pathname);
  const { parameters, requestBody, responses } = document.paths[route.path][method.toLowerCase()];
  function* check(ajv, schema, value) {
    if (!schema) yield `${method} ${pathname} ${reply.status}: not in the document`;
    else if (!ajv.validate(schema, value)) yield `${method} ${pathname}: ${ajv.errorsText()}`;
  }
  for (const [name, value] of [...searchParams, ...Object.entries(params ?? {})]) {
    yield* check(texts, parameters.find((parameter) => parameter.name === name)?.schema, value);
  }
  if (typeof body === 'string') {
    yield* check(bodies, requestBody?.content['application/json'].schema, JSON.parse(body));
  }
  const listed =
    reply.status < 400 ? responses[reply.status] : document.components.responses.Problem;
  yield* check(
    bodies,
    listed?.content[reply.headers['content-type']]?.schema,
    JSON.parse(reply.text),
  );
}

async function callEveryRoute(sluice) {
  const { api } = sluice;
  await api.health();
  await api.whoami();

  const rules = [{ name: 'night', when: { tag: ['night'], group: ['etl'] }, queue: 'LARGE' }];
  const { version } = await sluice.applyConfig({ queues: { SMALL: { limit: 1 } }, rules });
  await api.listConfigVersions({ limit: 5 });
  await api.getConfigVersion({ version });

  const now = { waitSeconds: 0 };
  const { leaseId } = await api.allocate({ cost: 1, jobId: 'j', sql: 'SELECT 1' });
  const waiter = { leaseId: (await api.allocate({ cost: 1, ...now })).leaseId };
  await api.renew({ leaseId });
  await api.renewMany({ leaseIds: [leaseId, waiter.leaseId, 'unknown'], ...now });
  await api.sync(syncRequest());
  await api.getLease(waiter);
  await api.explain({ cost: 1, tag: 'night' });
  await api.pauseQueue({ name: 'SMALL', reason: 'upgrade' });
  await api.listQueues();
  await api.getQueue({ name: 'SMALL' });
  await api.listQueueLeases({ name: 'SMALL' });
  await api.resumeQueue({ name: 'SMALL' });
  await api.getQueueLimits({ name: 'LARGE' });
  const changes = [{ path: 'queues.LARGE.maxQueued', from: null, to: 9 }];
  await api.changeQueueLimits({ name: 'LARGE', changes });
  await api.release({ leaseId, outcome: 'failed', error: 'disk full' });
  await api.revoke({ ...waiter, reason: 'runaway' });
  await api.cancel(waiter);
  await api.deleteLease(waiter);
  await expect(api.renew({ leaseId })).rejects.toMatchObject({ status: 410 });

  const { engineId, engineToken } = await api.acquireEngine({ sessionId: 's' });
  await api.acquireEngine(now);
  await api.getEngine({ engineId });
  await api.registerEngine({ engineId, engineToken, endpoint: 'host:1' });
  await api.acquireEngine({ sessionId: 's' });
  await api.engineHeartbeat({ engineId, engineToken });
  await api.listEngines({ state: 'ready', shareLevel: 'USER' });
  await api.renewSession({ engineId, sessionId: 's' });
  await api.drainEngine({ engineId, force: false });
  await api.endSession({ engineId, sessionId: 's' });
  await api.engineUnreachable({ engineId });
  await api.engineStopped({ engineId, engineToken });

  const attempt = { jobId: 'j', attempt: 0 };
  const executor = { part: 'executor', nodeId: 'n', profile: report(1, [[0, thread(0)]]) };
  await sluice.uploadProfile({ ...attempt, ...executor, sequence: 1, final: true });
  for (const part of ['planning', 'tail', 'full']) {
    const starved = profile([[thread(4, [], { sleepingDuration: 6000 })]]);
    await sluice.uploadProfile({ ...attempt, part, profile: starved });
  }
  await api.postTrinoEvent({
    body: Buffer.from(realText('trino-event/tuned/failure.no-table.json')),
  });
  await api.createUpload(attempt);
  await api.appendLogs({ ...attempt, records: [{ timestamp: 0, message: 'disk full' }] });
  await api.getProfile(attempt);
  await api.getDiagnosis(attempt);
  await api.getOutline(attempt);
  await api.listJobs({ state: 'failed', since: '2020-01-01' });
  await api.getJob({ jobId: 'j' });
  await api.getUsage({ by: 'queue', step: '1h' });
  await api.exportQueries({ since: '2020-01-01' });
  await api.getBundle({ jobId: 'j', bundleId: (await api.createBundle({ jobId: 'j' })).bundleId });
}

it('describes real requests and replies on every route', async () => {
  const server = await startSluice();
  const { sluice, network } = clientOf(server, server.admin);
  const faults = [];
  network.intercept = async (request, forward) => {
    const reply = await forward();
    faults.push(...faultsOf(request, reply));
    return reply;
  };
  await callEveryRoute(sluice);

  expect(faults).toEqual([]);
  const called = network.requests.map(({ method, path }) => matchRoute(method, path).route);
  expect(Object.keys(routes).filter((name) => !called.includes(routes[name]))).toEqual([]);
});

it('would notice a reply that lacks a field, or a request with one too many', () => {
  const reply = { status: 200, headers: { 'content-type': 'application/json' }, text: '{}' };
  const request = { method: 'POST', url: 'http://sluice/v1/leases', body: '{"price":1}' };
  expect([...faultsOf(request, reply)]).toEqual([
    expect.stringContaining('additional properties'),
    expect.stringContaining("required property 'state'"),
  ]);
});
