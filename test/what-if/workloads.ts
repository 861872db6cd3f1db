import { QueryLog } from '../../clients/what-if/log/query-log.ts';
import { configSchema } from '../../shared/config/config.ts';

export const monday = Date.parse('2027-01-04T09:00:00Z');

/** Uniform numbers above 0 and below 1, the same for the same seed. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Poisson arrivals with exponential run times, which keep `load` slots busy on average. */
export function* poisson({ count, load, meanRunMs = 1000, users = 1, seed = 2027 }) {
  const random = seeded(seed);
  for (let index = 0, arrivedAt = monday; index < count; index++) {
    arrivedAt += (-Math.log(random()) * meanRunMs) / load;
    const runMs = -Math.log(random()) * meanRunMs;
    const user = `user${Math.floor(users * random() ** 2)}`;
    yield { arrivedAt, runMs, user, cost: random() < 0.3 ? 1e9 : 1 };
  }
}

export function logOf(queries) {
  const log = new QueryLog();
  for (const query of queries) log.add(query);
  return log.close();
}

export const candidate = (document) => ({ name: 'tried', config: configSchema.parse(document) });
