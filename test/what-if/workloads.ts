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

/** Roles of one account. `batch` sends 200 queries at once, and five others then send two each. */
export function batchAndFive() {
  const role = (name) => `arn:aws:iam::123456789012:role/service-role/${name}`;
  const batch = Array.from({ length: 200 }, () => ({ user: role('batch'), arrivedAt: monday }));
  const others = ['audit', 'billing', 'dashboards', 'notebooks', 'support'].flatMap((name) =>
    [1000, 2000].map((ms) => ({ user: role(name), arrivedAt: monday + ms })),
  );
  const log = logOf([...batch, ...others].map((query) => ({ ...query, runMs: 2000, cost: 1 })));
  const small = (name, more) => ({
    ...candidate({ queues: { SMALL: { limit: 4, ...more } } }),
    name,
  });
  return [log, [small('now.yaml'), small('next.yaml', { perUserLimit: 2 })]];
}
