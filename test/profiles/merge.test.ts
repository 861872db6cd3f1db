import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mergeProfile } from '../../shared/profiles/dremio/merge.ts';
import { startSluice } from '../support/sluice.ts';
import { attemptPath, endpoint, operator, profile, report, start, thread } from './fixtures.ts';

describe("merging by Dremio's rules", () => {
  it('creates every phase up to the highest, and counts threads', () => {
    const phaseStatus = (phaseWeight) => [{ majorFragmentId: 2, maxMemoryUsed: 7, phaseWeight }];
    const merged = mergeProfile({ totalFragments: 9 }, [
      report(1, [[2, thread(1, [], { state: 2 })]], { phaseStatus: phaseStatus(5) }),
      report(0, [[2, thread(0, [], { state: 5 })]], { phaseStatus: phaseStatus(-1) }),
    ]);
    expect(merged).toMatchObject({ totalFragments: 9, finishedFragments: 1 });
    expect(merged.nodeProfile.map((node) => node.endpoint)).toEqual([endpoint(0), endpoint(1)]);
    expect(merged.fragmentProfile.slice(0, 2)).toEqual(profile([[], []]).fragmentProfile);
    expect(merged.fragmentProfile[2]).toMatchObject({
      phaseWeight: 5,
      minorFragmentProfile: [{ minorFragmentId: 0 }, { minorFragmentId: 1 }],
      nodePhaseProfile: [0, 1].map((node) => ({ endpoint: endpoint(node), maxMemoryUsed: 7 })),
    });
  });

  it('keeps what the base lists, and a thread that is reported twice once', () => {
    const base = profile([[thread(0), thread(1, [], { state: 2 })]]);
    const merged = mergeProfile(base, [report(1, [[0, thread(1)]])]);
    expect(merged.fragmentProfile[0].minorFragmentProfile).toEqual([thread(0), thread(1)]);
  });
});

describe('a profile in parts', () => {
  const nodes = [0, 1, 2];
  const anyThread = fc.record({ node: fc.constantFrom(...nodes), ms: fc.nat(1000) });
  const anyPhases = fc.array(fc.array(anyThread, { minLength: 1, maxLength: 4 }), {
    minLength: 1,
    maxLength: 3,
  });

  /** A whole profile, and all that its coordinator and executors would have sent. */
  function split(phases, isNumbered) {
    const threads = phases.map((phase) =>
      phase.map(({ node, ms }, id) =>
        thread(id, [operator(0, 'FILTER', { ms })], {
          endpoint: endpoint(node),
          lastUpdate: start + 9000,
        }),
      ),
    );
    const all = threads.flatMap((phase, id) => phase.map((each) => [id, each]));
    const whole = profile(threads, {
      totalFragments: all.length,
      finishedFragments: all.length,
      nodeProfile: nodes.map((node) => ({ endpoint: endpoint(node), maxMemoryUsed: 1000 })),
    });
    const at = (query) => (isNumbered ? `?${query}` : '');
    const parts = [
      [`planning${at('sequence=1')}`, { state: 1, query: whole.query, plan: 'not in the tail' }],
      ['tail', profile()],
      ...nodes.flatMap((node) => {
        const own = all.filter(([, each]) => each.endpoint.address === endpoint(node).address);
        const early = (ms) =>
          own.map(([id, each]) => [id, { ...each, state: 2, lastUpdate: start + ms }]);
        return [
          [`executors/n${node}${at('sequence=9')}`, report(node, early(1))],
          [`executors/n${node}${at('sequence=10')}`, report(node, early(2))],
          [`executors/n${node}${at('sequence=2&final=true')}`, report(node, own)],
        ];
      }),
    ];
    return { whole, parts };
  }

  it('merges to the whole, for any split, in any order and with repeats', async () => {
    const alice = (await startSluice()).as('alice');
    let jobs = 0;
    await fc.assert(
      fc.asyncProperty(anyPhases, fc.boolean(), fc.gen(), async (phases, isNumbered, draw) => {
        const { whole, parts } = split(phases, isNumbered);
        const sent = [...parts, ...draw(fc.subarray, parts)];
        const order = draw(fc.shuffledSubarray, sent, { minLength: sent.length });
        const jobId = `job-${jobs++}`;
        const put = ([name, part]) => alice.put(`${attemptPath(jobId)}/profile/${name}`, part);
        // Some arrive at once, and reads in between fill the cache with what is soon out of date.
        while (order.length > 0) {
          const replies = await Promise.all(
            order.splice(0, draw(fc.integer, { min: 1, max: 6 })).map(put),
          );
          expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 200));
          await alice.get(`${attemptPath(jobId)}/profile`);
        }
        expect((await alice.get(`${attemptPath(jobId)}/profile`)).body).toEqual(whole);
        expect((await alice.get(`/v1/jobs/${jobId}`)).body.state).toBe('completed');
      }),
      { seed: 1, numRuns: Number(process.env.SLUICE_TEST_RUNS ?? 2) },
    );
  });
});
