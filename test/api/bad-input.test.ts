import fc from 'fast-check';
import { describe, it } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { edited, fieldsOf, startTarget } from './odd-requests.ts';
import * as odd from './odd-values.ts';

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
  for (const [path, old] of fieldsOf(route, request)) {
    yield set(path, value);
    if (typeof old === 'number') yield* Array(3).fill(set(path, number));
    if (typeof old === 'string') yield* [set(path, text), set(path, name), set(path, old + text)];
    if (path[0] === 'params') yield set(path, { raw: `${old}${encoding}` });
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

const functions = [...new Set(Object.values(routes).map(({ lambda }) => lambda))];

describe('odd and malformed requests', () => {
  it.each(functions)(
    'get no 500 from %s, and leave no record that cannot be used',
    async (lambda) => {
      const target = await startTarget();
      for (const [index, [name, route]] of Object.entries(routes).entries()) {
        if (route.lambda !== lambda) continue;
        const isAnswered = fc.asyncProperty(twist, async (how) => {
          const all = [...variants(route, await target.validRequest(name), how)];
          await target.expectSoundAnswer(name, all[how.pick % all.length]());
        });
        const numRuns = runsPerRoute * (route.body ? 2 : 1);
        await fc
          .assert(isAnswered, { seed: seed * 1000 + index, numRuns, endOnFailure: true })
          .catch((cause) => Promise.reject(new Error(`${name} failed`, { cause })));
      }
      await target.expectNoDamage();
    },
    timeoutMs,
  );
});
