import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { ClassicLevel } from 'classic-level';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startEmbeddedTable } from '../../infra/local/local-table.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';

describe('the embedded table', () => {
  it('closes the iterator of each query, which would pin old data in memory and on disk', async () => {
    const opened = vi.spyOn(ClassicLevel.prototype, 'attachResource');
    const closed = vi.spyOn(ClassicLevel.prototype, 'detachResource');
    onTestFinished(() => vi.restoreAllMocks());
    const { platform } = await startSluice({ dynamodbEndpoint: undefined });
    for (const sk of 'abcdefghijklmnopqrstuvwxyz') await platform.table.put({ pk: 'p', sk });

    const counts = [];
    for (const query of [{ partition: 'p' }, { partition: 'p', limit: 1 }, { partition: 'none' }]) {
      counts.push((await platform.table.query(query)).items.length);
    }
    expect(counts).toEqual([26, 1, 0]);
    expect(opened.mock.calls.length).toBeGreaterThanOrEqual(3);
    await vi.waitFor(() => expect(closed.mock.calls.length).toBe(opened.mock.calls.length));
  });

  it('outlives a client that goes away in the middle of a request', async () => {
    const { connection, stop } = await startEmbeddedTable(await scratchFolder());
    onTestFinished(stop);
    const { socketPath } = connection;
    const cut = request({ socketPath, method: 'POST', headers: { 'content-length': 100 } });
    cut.on('error', () => {}).write('{');
    await delay(50);
    cut.destroy();
    await delay(50);
    const [response] = await once(request({ socketPath }).end(), 'response');
    expect(response.resume().statusCode).toBe(200);
  });
});
