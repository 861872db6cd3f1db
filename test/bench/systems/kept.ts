import { Sluice } from '../../../clients/sdk/index.ts';
import { startRig } from '../rig.ts';
import { rigDriver } from './rig-driver.ts';
import { configFor } from './sluice.ts';

/** Four clients that keep slots, and one that does not. Every query has SQL, and is logged. */
export const kept = {
  async start({ hopMs, queues }) {
    const rig = await startRig({ hopMs, config: configFor(queues) });
    const token = await rig.as('gateway', ['sluice-services']).token;
    const client = (keepSlots) => new Sluice({ url: rig.url, token, keepSlots });
    const [plain, ...gateways] = [false, true, true, true, true].map(client);
    let count = 0;
    const driver = rigDriver(rig, ({ queue, gateway = 0, isPlain, ...options }, work) => {
      const sql = `SELECT abalance FROM pgbench_accounts WHERE aid = ${count++}`;
      const request = { label: queue.name, user: 'ann', sql, ...options };
      return (isPlain ? plain : gateways[gateway]).withLease(request, work);
    });
    return {
      ...driver,
      async stop() {
        await Promise.all(gateways.map((each) => each.close()));
        rig.stop();
      },
    };
  },
};
