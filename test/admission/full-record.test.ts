import { expect, it } from 'vitest';
import { startSluice } from '../support/sluice.ts';
import { ask, oneQueue, totals } from './lease-calls.ts';

it('frees every slot of a job whose record is full, and takes none for an attempt that it refuses', async () => {
  const ann = (await startSluice({ config: oneQueue({ limit: 1 }) })).as('ann');
  const [label, error] = ['語'.repeat(256), '語'.repeat(2000)];
  const request = { jobId: 'j', label, tag: label, sql: '語'.repeat(32_000) };
  let reply = await ask(ann, request);
  for (let attempt = 1; reply.status === 200; attempt++) {
    const released = await ann.post(`/v1/leases/${reply.body.leaseId}/release`, { error });
    expect(released.status).toBe(200);
    reply = await ask(ann, { ...request, attempt });
  }
  expect(reply.body.code).toBe('too-large');
  expect(await totals(ann)).toMatchObject({ running: 0 });
  expect((await ann.get('/v1/jobs/j')).body.attempts.at(-1).endCode).toBe('released');
});
