import { expect } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { startSluice } from '../support/sluice.ts';
import { richConfig, send, validRequests } from './valid-requests.ts';

/** A server to send odd requests to. None may get a 500, or leave a record that cannot be used. */
export async function startTarget() {
  const sluice = await startSluice({ config: richConfig });
  const admin = sluice.as('admin', ['team', 'sluice-admins']);
  const expireAll = () => sluice.clock.advance(4_000_000);

  return {
    validRequest(name) {
      expireAll();
      return validRequests[name](admin);
    },

    async expectSoundAnswer(name, request) {
      const { status, text, body } = await send(admin, name, request);
      expect(status, text).toBeLessThan(500);
      if (status >= 300 || routes[name].method === 'GET') return;
      await readBack(admin, name, request, body);
      if (name !== 'putConfig') return;
      expireAll();
      await sluice.cleanUp();
      expect((await send(admin, name, validRequests.putConfig())).status).toBe(200);
    },

    async expectNoDamage() {
      expireAll();
      await sluice.cleanUp();
      for (const list of ['jobs', 'queues', 'engines', 'config/versions']) {
        expect((await admin.get(`/v1/${list}`)).status).toBe(200);
      }
      expect(sluice.logs.filter(({ level }) => level === 'error')).toEqual([]);
    },
  };
}

/** The path and value of each field that a request sends in its URL or body. */
export function fieldsOf(route, { params = {}, query, body }) {
  const inPath = Object.entries(params).filter(([key]) => route.path.includes(`{${key}}`));
  const sent = { params: Object.fromEntries(inPath), query, body };
  return [...placesIn(sent)].filter(([path]) => path.length > 1);
}

function* placesIn(value, path = []) {
  yield [path, value];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) yield* placesIn(child, [...path, key]);
}

/** A copy in which the entry at `path` is replaced by the entries that `edit` gives. */
export function edited(value, [first, ...rest], edit) {
  const entries = Object.entries(value).flatMap(([key, child]) => {
    if (key !== first) return [[key, child]];
    return rest.length > 0 ? [[key, edited(child, rest, edit)]] : edit(key);
  });
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

/** Uses whatever an accepted request may have stored. Each reply is checked against its schema. */
async function readBack(admin, name, { params }, reply) {
  const call = async (route, request = {}) => {
    const { status, text, body } = await send(admin, route, request);
    expect(status, `afterwards, ${route}: ${text}`).toBeLessThan(500);
    return body;
  };
  const known = { params: { attempt: 0, ...params, ...reply } };
  if (name === 'allocate') {
    await call('renew', { ...known, body: { waitSeconds: 0 } });
    await call('listQueueLeases', { params: { name: reply.queue } });
  }
  if (known.params.jobId) {
    for (const route of ['getJob', 'getProfile', 'getDiagnosis', 'getOutline'])
      await call(route, known);
    await call('createBundle', { ...known, body: { redaction: 'identifiers' } });
  }
  if (known.params.engineId) await call('getEngine', known);
  if (name === 'putConfig') {
    await call('getConfig');
    for (const route of ['allocate', 'acquireEngine']) await call(route, validRequests[route]());
    for (const { name: queue } of (await call('listQueues')).queues) {
      await call('allocate', { body: { queue, waitSeconds: 0, ttlSeconds: 2 } });
    }
  }
}
