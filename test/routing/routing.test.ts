import { describe, expect, it } from 'vitest';
import { movableClock, startSluice } from '../support/sluice.ts';

const allocate = (caller, body) => caller.post('/v1/leases', { waitSeconds: 0, ...body });

describe('the built-in rules', () => {
  it('route by cost and class, as Dremio does, and by expected time', async () => {
    const ann = (await startSluice()).as('ann');
    const plan = (...costs) => ({ operators: costs.map((cost) => ({ cost })) });
    const cases = [
      [{ cost: 0 }, 'SMALL'],
      [{ cost: 30_000_000 }, 'SMALL'],
      [{ cost: 30_000_000.5 }, 'LARGE'],
      [{ cost: 1e300, workloadClass: 'REALTIME' }, 'LARGE'],
      [{ plan: plan(2e7, 1e7) }, 'SMALL'],
      [{ plan: plan(2e7, 1e7, 1) }, 'LARGE'],
      [{ plan: plan(1e308, 1e308) }, 'LARGE'],
      [{ cost: 1, workloadClass: 'BACKGROUND' }, 'REFLECTION_SMALL'],
      [{ cost: 4e7, workloadClass: 'BACKGROUND' }, 'REFLECTION_LARGE'],
      [{}, 'SMALL'],
      [{ expectedSeconds: 10 }, 'SMALL'],
      [{ expectedSeconds: 10.001 }, 'LARGE'],
      [{ expectedSeconds: 1e300, cost: 0 }, 'LARGE'],
      [{ expectedSeconds: 1e-300, cost: 4e7 }, 'LARGE'],
      [{ workloadClass: 'BACKGROUND' }, 'REFLECTION_SMALL'],
    ];
    for (const [request, queue] of cases) {
      expect([request, (await allocate(ann, request)).body.queue]).toEqual([request, queue]);
    }
  });

  it("have Dremio's limits and timeouts", async () => {
    const { queues } = (await (await startSluice()).admin.get('/v1/config')).body;
    expect(queues).toEqual({
      SMALL: { limit: 100, queueTimeoutSeconds: 300 },
      LARGE: { limit: 10, queueTimeoutSeconds: 300 },
      REFLECTION_SMALL: { limit: 10, queueTimeoutSeconds: 86_400 },
      REFLECTION_LARGE: { limit: 1, queueTimeoutSeconds: 86_400 },
    });
  });

  it("give a query the lesser of its queue's memory limit and its own", async () => {
    const ann = (
      await startSluice({ config: { queues: { LARGE: { memoryLimitBytes: 800 } } } })
    ).as('ann');
    const limit = async (cost, maxMemoryBytes) =>
      (await allocate(ann, { cost, maxMemoryBytes })).body.memoryLimitBytes;
    expect([
      await limit(1e9),
      await limit(1e9, 500),
      await limit(1e9, 900),
      await limit(1e9, 0),
    ]).toEqual([800, 500, 800, 800]);
    expect([await limit(1), await limit(1, 500)]).toEqual([null, 500]);
  });

  it.each([
    [{ expectedSeconds: -1 }, 'expectedSeconds: Too small'],
    [{ tags: 'a' }, 'tags: Invalid input: expected array'],
    [{ tags: Array(33).fill('a') }, 'tags: Too big'],
    [{ cost: -1 }, 'cost: Too small'],
    [{ cost: '5' }, 'cost: Invalid input: expected number'],
    [{ cost: 1, plan: { operators: [{ cost: 1 }] } }, 'cost: send either cost or plan'],
    [{ plan: { operators: [{}] } }, 'plan.operators.0.cost:'],
    [{ cost: 1, costs: 2 }, 'costs: unknown field'],
    [{ cost: 1, jobId: 'a/b' }, 'jobId: must be made of'],
    ['{"cost": 1,}', 'not valid JSON'],
  ])('refuse %j, and name the cause', async (request, cause) => {
    const { status, body } = await (await startSluice()).as('ann').post('/v1/leases', request);
    expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
  });
});

describe('rules', () => {
  const config = {
    queues: { etl: { limit: 50, direct: ['etl'] }, open: { limit: 50, direct: true } },
    rules: [
      {
        name: 'nightly',
        when: { group: ['etl', 'ops'], tag: ['nightly'] },
        queue: 'etl',
        priority: 5,
      },
      { name: 'boss', when: { user: 'cy' }, priority: 9 },
      {
        name: 'bi',
        when: { queryType: ['ODBC'], label: ['DML'], engine: ['e1'], workloadClass: ['NRT'] },
        queue: 'open',
      },
      { name: 'runaway', when: { minCost: 1e12 }, reject: 'Ask the data team first' },
      { name: 'tiny', when: { minCost: 5, maxCost: 10 }, queue: 'open' },
    ],
  };
  const bi = { queryType: 'ODBC', label: 'DML', engine: 'e1', workloadClass: 'NRT' };

  it('place a query by the first that matches, as explain says they will', async () => {
    const { service } = await startSluice({ config });
    const cases = [
      [{ groups: ['ops'], tag: 'nightly' }, 'etl', 'nightly', 5],
      [{ groups: ['ops'], tag: 'nightly', cost: 1e13 }, 'etl', 'nightly', 5],
      [{ groups: ['hr'], tag: 'nightly', cost: 1 }, 'SMALL', 'built-in:SMALL', 0],
      [{ user: 'cy', cost: 1e9 }, 'LARGE', 'boss', 9],
      [bi, 'open', 'bi', 0],
      [{ ...bi, engine: 'e2', cost: 1 }, 'SMALL', 'built-in:SMALL', 0],
      [{ cost: 5 }, 'open', 'tiny', 0],
      [{ cost: 10 }, 'open', 'tiny', 0],
      [{ cost: 11 }, 'SMALL', 'built-in:SMALL', 0],
      [{ queue: 'open' }, 'open', 'direct', 0],
      [{ queue: 'open', groups: ['ops'], tag: 'nightly' }, 'open', 'direct', 0],
      [{ queue: 'etl', groups: ['etl'], tag: 'nightly' }, 'etl', 'nightly', 5],
    ];
    for (const [request, queue, rule, priority] of cases) {
      expect((await service.post('/v1/routing/explain', request)).body).toMatchObject({
        queue,
        rule,
        priority,
      });
      expect((await allocate(service, request)).body).toMatchObject({ queue, rule, priority });
    }
  });

  it('reject with their message, also a request for a queue by name', async () => {
    const ann = (await startSluice({ config })).as('ann');
    for (const request of [{ cost: 1e12 }, { cost: 1e12, queue: 'open' }]) {
      expect(await allocate(ann, { jobId: 'j', ...request })).toMatchObject({
        status: 403,
        body: {
          code: 'rejected-by-rule',
          detail: expect.stringContaining('Ask the data team first'),
        },
      });
    }
    const { body } = await ann.post('/v1/routing/explain', { cost: 1e12 });
    expect(body).toMatchObject({ queue: null, rule: 'runaway', reject: 'Ask the data team first' });
    expect(body.skipped[0]).toEqual({ rule: 'nightly', why: 'tag does not match' });
    expect((await allocate(ann, { jobId: 'j', cost: 1 })).body.state).toBe('granted');
  });

  it('let a request name only a queue that allows it', async () => {
    const ann = (await startSluice({ config })).as('ann');
    const status = async (queue) => (await allocate(ann, { queue })).status;
    expect([
      await status('etl'),
      await status('SMALL'),
      await status('nope'),
      await status('constructor'),
    ]).toEqual([403, 403, 400, 400]);
  });

  it.each([
    ['2027-01-08T13:59:00Z', 'built-in:SMALL'],
    ['2027-01-08T14:00:00Z', 'office'],
    ['2027-01-08T22:30:00Z', 'built-in:SMALL'],
    ['2027-01-09T15:00:00Z', 'built-in:SMALL'],
    ['2027-07-09T13:00:00Z', 'office'],
    ['2027-01-09T04:00:00Z', 'night'],
    ['2027-01-09T10:59:00Z', 'night'],
  ])('at %s in New York pick %s', async (time, rule) => {
    const timeZone = 'America/New_York';
    const rules = [
      {
        name: 'office',
        when: { days: ['Mon', 'fri'], hours: '09:00-17:30', timeZone },
        priority: 1,
      },
      { name: 'night', when: { hours: ['22-6'], timeZone }, priority: 1 },
    ];
    const clock = { ...movableClock(), now: () => Date.parse(time) };
    const ann = (await startSluice({ config: { rules }, clock })).as('ann');
    expect((await ann.post('/v1/routing/explain', { cost: 1 })).body.rule).toBe(rule);
  });
});
