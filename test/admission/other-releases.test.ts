import { describe, expect, it } from 'vitest';
import { gateKey } from '../../shared/admission/gate/gate-item.ts';
import { gatePolicies } from '../../shared/admission/gate/gate-policy.ts';
import { configSchema } from '../../shared/config/config.ts';
import { gateWrite, matching, requestsOf } from '../support/store-faults.ts';
import { granted, oneQueue, putConfig, queued } from './lease-calls.ts';
import { startTwoServers } from './start-servers.ts';

describe('a gate that another release also serves', () => {
  async function startWithGate(changes) {
    const servers = await startTwoServers({ limit: 1 });
    const { table } = servers.platform;
    await granted(servers.ann);
    await table.put({ ...(await table.get(gateKey('q'))), ...changes });
    return { ...servers, readGate: () => table.get(gateKey('q')) };
  }

  it("keeps that release's attributes when it is rewritten", async () => {
    const { admin, readGate } = await startWithGate({ later: { a: 1 } });
    await putConfig(admin, oneQueue({ limit: 2 }));
    expect(await readGate()).toMatchObject({ slots: 2, later: { a: 1 } });
  });

  it("is used as it stands, though that release's digest of the same policy differs", async () => {
    const { ann2, proxy, readGate } = await startWithGate({ policyId: 'another' });
    const requests = await requestsOf(proxy, () => queued(ann2));
    expect(matching(requests, gateWrite).map(({ label }) => label)).toEqual(['gate.append']);
    expect((await readGate()).policyId).toBe('another');
  });

  it('has the digest that the first release gives it, which would rewrite it otherwise', () => {
    const config = configSchema.parse({
      queues: { SMALL: { perUserLimit: 2 } },
      capacities: { all: { limit: 20, shares: { LARGE: 1, REFLECTION_LARGE: 2 } } },
    });
    const policies = gatePolicies({ config, pauses: [], revision: 1 });
    expect([...policies.values()].map(({ id }) => id)).toMatchInlineSnapshot(`
      [
        "81LZpcnV",
        "2zC1Dplk",
        "IlXa9PBC",
      ]
    `);
  });
});
