import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Sluice } from '../../../clients/sdk/index.ts';
import { bodyOf, startRig } from '../rig.ts';
import { rigDriver } from './rig-driver.ts';

/** Sluice behind one of the server scripts, called by `longPolls` or by `throughSdk`. */
export const sluiceSystem = (script, createClient) => ({
  hasPolicy: true,
  async start({ hopMs, queues }) {
    const rig = await startRig({ hopMs, script, config: configFor(queues) });
    const withLease = await createClient(rig);
    return rigDriver(rig, ({ queue, user, isUrgent, signal }, work) =>
      withLease({ label: queue.name, tag: isUrgent ? 'urgent' : undefined, user, signal }, work),
    );
  },
});

export function configFor(queues) {
  const settings = queues.map(({ name, limit, hasPolicy }) => [
    name,
    { limit, fairShare: hasPolicy },
  ]);
  const rules = queues.flatMap(({ name, hasPolicy }) => {
    const usual = { name, queue: name, when: { label: name } };
    const when = { label: name, tag: 'urgent' };
    return hasPolicy ? [{ name: `urgent ${name}`, queue: name, when, priority: 5 }, usual] : usual;
  });
  return { queues: Object.fromEntries(settings), rules };
}

const asGateway = (rig) => rig.as('gateway', ['sluice-services']);

/** One client for all callers, as a query engine's coordinator would have. */
export async function throughSdk(rig) {
  const sluice = new Sluice({ url: rig.url, token: await asGateway(rig).token });
  return (request, work) => sluice.withLease(request, work);
}

/** Each caller by itself, doing only what the replies tell it to. */
export function longPolls(rig) {
  const http = asGateway(rig);
  async function post(path, body, signal) {
    for (;;) {
      const reply = await http.post(path, body);
      if (reply.status !== 503) return bodyOf(reply);
      await delay(1000 * reply.headers['retry-after'], undefined, { signal });
    }
  }
  return async ({ signal, ...request }, work) => {
    let lease = await post('/v1/leases', { ...request, jobId: randomUUID() }, signal);
    const path = `/v1/leases/${lease.leaseId}`;
    try {
      while (lease.state === 'queued') {
        await delay(lease.retryAfterMs, undefined, { signal });
        lease = await post(`${path}/renew`, {}, signal);
      }
      await work();
    } finally {
      const outcome = lease.state === 'granted' ? 'completed' : 'canceled';
      await post(`${path}/release`, { outcome }, signal);
    }
  };
}
