import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { LogBatcher } from '../../clients/sdk/query-log/log-batcher.ts';
import { logBatchSchema, logLineSchema } from '../../shared/api/log-batch.ts';
import { linesOfBatch } from '../../shared/usage/log/batch-lines.ts';

const query = { user: 'ann', queue: 'SMALL', state: 'completed', waitMs: 1, runMs: 5 } as const;

function start(options = {}) {
  const clock = { time: Date.parse('2027-01-31T09:00:00Z'), now: () => clock.time };
  const batcher = new LogBatcher({ clock, newId: randomUUID, ...options });
  function drain() {
    const batches = [];
    while (batcher.dueAt < Infinity) {
      batches.push(logBatchSchema.parse(batcher.take({ flush: true })));
      batcher.acknowledge(batches.at(-1));
    }
    return batches;
  }
  return { clock, batcher, drain };
}

describe('the batcher of the query log', () => {
  it('offers a batch after 20 s, and the same one until it is acknowledged', () => {
    const { clock, batcher } = start();
    batcher.add(query);
    expect(batcher.take()).toBeUndefined();
    clock.time += 20_000;
    const batch = batcher.take();
    batcher.add(query);
    expect(batcher.take({ flush: true })).toEqual(batch);
    batcher.acknowledge(batch);
    const next = batcher.take({ flush: true });
    batcher.acknowledge(batch);
    expect(next.id).not.toBe(batch.id);
    expect(batcher.take()).toEqual(next);
  });

  it("sends a shape's text once a day, and begins a batch with each hour", () => {
    const { clock, batcher, drain } = start();
    for (const hours of [0, 0, 1, 24]) {
      clock.time += hours * 3_600_000;
      batcher.add({ ...query, sql: `select ${hours}` });
    }
    const sizes = drain().map(({ queries, shapes }) => [queries.length, shapes.length]);
    expect(sizes.join(' ')).toBe('2,1 1,0 1,1');
  });

  it('keeps to its memory through an outage, and says how many queries it dropped', () => {
    const warnings = [];
    const { batcher, drain } = start({ maxBytes: 1, warn: (text) => warnings.push(text) });
    for (let n = 0; n < 40_000; n++) batcher.add(query);
    const batches = drain();
    const sum = (count) => batches.reduce((total, batch) => total + count(batch), 0);
    expect(warnings).toHaveLength(1);
    expect(sum(({ dropped }) => dropped)).toBeGreaterThan(0);
    expect(sum(({ dropped, queries }) => dropped + queries.length)).toBe(40_000);
  });

  it('makes lines that are valid and hold no credential, whatever a caller passes', () => {
    const { batcher, drain } = start();
    batcher.add({ ...query, cost: 3, jobId: 'j1', label: 'password=hunter2-hunter2' });
    batcher.add({ ...query, waitMs: -1, runMs: undefined, cost: Number.NaN, tag: 7, tags: [null] });
    const { text } = linesOfBatch(drain()[0]);
    const lines = text.trimEnd().split('\n');
    expect(lines.map((line) => logLineSchema.parse(JSON.parse(line)))).toMatchObject([
      { ...query, createdAt: '2027-01-31T08:59:59.994Z', cost: 3, jobId: 'j1' },
      { waitMs: 0 },
    ]);
    expect(text).not.toContain('hunter2');
  });
});
