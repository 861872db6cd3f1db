import { expect, it, onTestFinished, vi } from 'vitest';
import { Connection, createApi } from '../../clients/sdk/core.ts';
import { atOnce } from '../support/repeat.ts';

it('spreads the retries of callers that failed together, so that they form no herd', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const fourthTries = [];
  const calls = atOnce(100, () => {
    let tries = 0;
    async function transport() {
      if (++tries < 4) throw new Error('no route');
      fourthTries.push(performance.now());
      return { status: 200, headers: {}, text: '{}' };
    }
    return createApi(new Connection({ url: 'http://127.0.0.1', transport })).health();
  });
  await vi.advanceTimersByTimeAsync(10_000);
  await calls;
  expect(fourthTries).toHaveLength(100);
  expect(new Set(fourthTries).size).toBeGreaterThan(20);
});
