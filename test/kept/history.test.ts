import { expect, it, vi } from 'vitest';
import { History } from '../../clients/sdk/kept/history.ts';
import { onSite, small, warmGateway } from './virtual-site.ts';

it("remembers ended queries without their callers' options, and only so much of their SQL", () =>
  onSite(small(4), async (site) => {
    const gateway = await warmGateway(site);
    const name = vi.spyOn(History.prototype, 'name');
    const sql = `SELECT '${'x'.repeat(500_000)}'`;
    const jobIds = [];
    while (jobIds.length < 20) {
      jobIds.push((await site.query(gateway, 1, { sql, onLost() {} })).lease.jobId);
    }
    const [query] = name.mock.lastCall;
    name.mockRestore();
    expect(Object.keys(query.options)).toEqual([]);
    const users = [jobIds[0], jobIds[19]].map((jobId) => gateway.keeper.recordProfiled(jobId));
    expect(users).toEqual([undefined, 'gateway']);
  }));

it("logs a query's memory", () =>
  onSite(small(4), async (site) => {
    const gateway = await warmGateway(site);
    await site.query(gateway, 1, { memoryBytes: 123_456_789 });
    await gateway.keeper.close();
    expect(JSON.stringify([...gateway.batches.values()])).toContain('123456789');
  }));
