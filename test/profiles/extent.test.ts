// Profiles that are small as gzip, and would take gigabytes to convert, merge or diagnose.
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { planNodes } from '../../shared/profiles/dremio/plan-nodes.ts';
import { maxOperators, maxThreads } from '../../shared/profiles/limits.ts';
import { startSluice } from '../support/sluice.ts';
import { attemptPath } from './fixtures.ts';

const path = attemptPath('job');
const list = (count, item = '{}') => `[${`${item},`.repeat(count - 1)}${item}]`;
const threads = (json) => `{"fragmentProfile":[{"minorFragmentProfile":${json}}]}`;
const padded = `{}${' '.repeat(16)}`;

describe('a profile with too much in it', () => {
  it.each([
    ['12 million empty threads', () => threads(list(12e6)), /objects and lists/],
    ['too many threads', () => threads(list(maxThreads + 1, padded)), /threads/],
    [
      'too many operators',
      () => threads(`[{"operatorProfile":${list(maxOperators + 1, padded)}}]`),
      /different operators/,
    ],
    [
      "too many of DuckDB's operators",
      () => `{"children":${list(maxOperators + 1, padded)}}`,
      /different operators/,
    ],
  ])('is refused for %s', async (_name, text, cause) => {
    const { service } = await startSluice();
    const reply = await service.put(`${path}/profile/full`, gzipSync(text(), { level: 1 }));
    expect([reply.status, reply.body.detail]).toEqual([413, expect.stringMatching(cause)]);
  });

  it('is refused when its parts are merged', async () => {
    const { service } = await startSluice();
    const half = list(maxThreads / 2 + 1, padded);
    for (const node of ['a', 'b']) {
      const report = gzipSync(`{"fragments":${half}}`, { level: 1 });
      expect((await service.put(`${path}/profile/executors/${node}`, report)).status).toBe(200);
    }
    const { status, body } = await service.get(`${path}/diagnosis`);
    expect([status, body.detail]).toEqual([413, expect.stringMatching(/threads/)]);
  });

  it('keeps only the lines of its plan that belong to an operator that ran', () => {
    const nodes = planNodes('00-00  Screen\n00-01    Project\n00-02      Scan', new Set(['00-02']));
    expect([...nodes.keys()]).toEqual(['00-02']);
    expect(nodes.get('00-02').parent).toMatchObject({ id: '00-01', inputs: 1 });
  });
});
