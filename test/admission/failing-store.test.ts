import { describe, expect, it } from 'vitest';
import { failEach, gateWrite, recordWrite, stallNext } from '../support/store-faults.ts';
import { dynamoError } from '../support/store-proxy.ts';
import { ask, granted, totals } from './lease-calls.ts';
import { patiently, startTwoServers } from './start-servers.ts';

describe('a request to a failing store', () => {
  it.each([
    ['throttles', () => dynamoError(400, 'ProvisionedThroughputExceededException')],
    ['fails', () => dynamoError(500, 'InternalServerError')],
    ['drops connections', () => undefined],
  ])('gets 503 with Retry-After when the store %s, and its retry succeeds', async (_how, fault) => {
    const { ann, proxy } = await startTwoServers({ limit: 1 });
    const mend = failEach(proxy, () => true, fault);
    const refused = await ask(ann, { jobId: 'j' });
    expect(refused).toMatchObject({
      status: 503,
      headers: { 'retry-after': '1' },
      body: { code: 'unavailable' },
    });
    mend();
    await granted(ann, { jobId: 'j' });
  });

  it('is answered only once both parallel writes have settled, though one has failed', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1 });
    const events = [];
    let failures = 0;
    failEach(proxy, recordWrite, () => void failures++);
    const append = stallNext(proxy, gateWrite);
    const asking = ask(ann).then(({ status }) => events.push(status));
    await expect.poll(() => failures, patiently).toBe(3);
    await totals(ann);
    events.push('resumed');
    await append.resume();
    await asking;
    expect(events).toEqual(['resumed', 503]);
  });
});
