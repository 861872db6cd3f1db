import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readLog } from '../../clients/what-if/log/read-log.ts';
import { simulate } from '../../clients/what-if/simulate.ts';
import { candidate } from '../what-if/workloads.ts';

it('replays the queries of a real Dremio log that reached a queue', async () => {
  const log = await readLog([join(process.env.SLUICE_REFERENCE, 'samples/dremio-queries.json')]);
  expect([0, 1, 2].map((index) => log.runMs.at(index))).toEqual([506, 36, 48]);
  expect([...log.leftOut.values()]).toEqual([8]);
  const { configs } = simulate(log, [candidate({}), candidate({ costThreshold: 10 })]);
  expect(configs.map(({ queues }) => queues.map(({ name, ran }) => [name, ran]))).toEqual([
    [['SMALL', 3]],
    [['LARGE', 3]],
  ]);
});
