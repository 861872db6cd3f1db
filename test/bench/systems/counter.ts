import { setTimeout as delay } from 'node:timers/promises';
import { httpCaller } from '../../support/http-caller.ts';
import { bodyOf, startRig } from '../rig.ts';
import { rigDriver } from './rig-driver.ts';

const jitterMs = (tries) => Math.random() * Math.min(25 * 2 ** tries, 1000);

/** A DynamoDB counter behind HTTP. A caller that finds it full tries again, with full jitter. */
export const counter = {
  async start({ hopMs }) {
    const rig = await startRig({ hopMs, script: 'systems/counter-server.ts' });
    const http = httpCaller(rig.url);
    return rigDriver(rig, async ({ queue, signal }, work) => {
      const take = () => http.post(`/take/${queue.name}/${queue.limit}`);
      for (let tries = 0; (await take()).status !== 200; tries++) {
        await delay(jitterMs(tries), undefined, { signal });
      }
      await work();
      bodyOf(await http.post(`/give/${queue.name}`));
    });
  },
};
