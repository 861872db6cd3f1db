import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { startSluice } from '../support/sluice.ts';
import * as odd from './odd-values.ts';
import { richConfig, send, validRequests } from './valid-requests.ts';

// For a long run: SLUICE_FUZZ_RUNS=500 SLUICE_FUZZ_SEED=2 npx vitest run test/api/bad-input
const runsPerRoute = Number(process.env.SLUICE_FUZZ_RUNS ?? 4);
const seed = Number(process.env.SLUICE_FUZZ_SEED ?? 1);
const timeoutMs = 30_000 * runsPerRoute;

/** One way to make a valid request odd. `pick` chooses the place, among those that the request has. */
const twist = fc.record({
  pick: fc.noBias(fc.nat()),
  text: odd.oddText,
  number: odd.oddNumber,
  value: odd.oddValue,
  name: fc.oneof(odd.oddName, odd.oddText),
  encoding: odd.oddEncoding,
  headers: odd.oddHeaders,
  spoiler: fc.constantFrom(...Object.keys(odd.spoilers)),
});

/** Every variant of a request that the twist allows. Most keep a field's type, and so go deep. */
function* variants(route, request, { pick, text, number, value, name, ...rest }) {
  const { encoding, headers, spoiler } = rest;
  const at = (path, edit) => () => edited(request, path, edit);
  const set = (path, to) => at(path, (key) => [[key, to]]);
  for (const [path, old] of placesIn(request)) {
    const isInPath = path[0] === 'params';
    if (path.length < 2 || path[0] === 'headers') continue;
    if (isInPath && !route.path.includes(`{${path[1]}}`)) continue;
    yield set(path, value);
    if (typeof old === 'number') yield* Array(3).fill(set(path, number));
    if (typeof old === 'string') yield* [set(path, text), set(path, name), set(path, old + text)];
    if (isInPath) yield set(path, { raw: `${old}${encoding}` });
    else yield at(path, () => (pick % 3 ? [[name, old]] : []));
  }
  for (const part of ['query', 'body']) {
    for (const key of Object.keys(route[part]?.shape ?? {})) {
      yield () => ({ ...request, [part]: { ...request[part], [key]: text } });
    }
  }
  yield () => ({ ...request, headers });
  yield () => ({ ...request, rawQuery: pick % 2 ? `cursor=${encoding}` : 'limit=1&limit=2' });
  if (route.body) {
    const json = JSON.stringify(request.body);
    const spoiled = () => ({ ...request, body: odd.spoilers[spoiler](json, pick % json.length) });
    yield* Array(3 + Math.floor(json.length / 30)).fill(spoiled);
  }
}

function* placesIn(value, path = []) {
  yield [path, value];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) yield* placesIn(child, [...path, key]);
}

/** A copy in which the entry at `path` is replaced by the entries that `edit` gives. */
function edited(value, [first, ...rest], edit) {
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
    for (const route of ['getJob', 'getProfile', 'getDiagnosis']) await call(route, known);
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

const functions = [...new Set(Object.values(routes).map(({ lambda }) => lambda))];

describe('odd and malformed requests', () => {
  it.each(functions)(
    'get no 500 from %s, and leave no record that cannot be used',
    async (lambda) => {
      const sluice = await startSluice({ config: richConfig });
      const admin = sluice.as('admin', ['team', 'sluice-admins']);
      const expireAll = () => sluice.clock.advance(4_000_000);

      for (const [index, [name, route]] of Object.entries(routes).entries()) {
        if (route.lambda !== lambda) continue;
        const isAnswered = async (how) => {
          expireAll();
          const all = [...variants(route, await validRequests[name](admin), how)];
          const request = all[how.pick % all.length]();
          const { status, text, body } = await send(admin, name, request);
          expect(status, text).toBeLessThan(500);
          if (status >= 300 || route.method === 'GET') return;
          await readBack(admin, name, request, body);
          if (name !== 'putConfig') return;
          expireAll();
          await sluice.cleanUp();
          await send(admin, name, validRequests.putConfig());
        };
        const numRuns = runsPerRoute * (route.body ? 2 : 1);
        const options = { seed: seed * 1000 + index, numRuns };
        await fc
          .assert(fc.asyncProperty(twist, isAnswered), { ...options, endOnFailure: true })
          .catch((cause) => Promise.reject(new Error(`${name} failed`, { cause })));
      }

      expireAll();
      await sluice.cleanUp();
      for (const list of ['jobs', 'queues', 'engines', 'config/versions']) {
        expect((await admin.get(`/v1/${list}`)).status).toBe(200);
      }
      expect(sluice.logs.filter(({ level }) => level === 'error')).toEqual([]);
    },
    timeoutMs,
  );
});
