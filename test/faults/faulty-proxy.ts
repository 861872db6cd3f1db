import { setTimeout as delay } from 'node:timers/promises';
import { dynamoError, startStoreProxy } from '../support/store-proxy.ts';

const s3Error = (status, code) => ({
  status,
  headers: { 'content-type': 'application/xml' },
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});

const refusals = {
  dynamodb: {
    throttled: dynamoError(400, 'ProvisionedThroughputExceededException'),
    broken: dynamoError(500, 'InternalServerError'),
  },
  s3: { throttled: s3Error(503, 'SlowDown'), broken: s3Error(500, 'InternalError') },
};

/**
 * A loopback proxy at which `faultRate` of a store's requests go wrong. `onReply(reply, sentAt)`
 * sees all that the store itself answers.
 */
export async function startFaultyProxy(store, target, random, onReply = (_reply, _sentAt) => {}) {
  const { throttled, broken } = refusals[store];
  // The longest outlast the client's timeout, so that a request can land after its own retry.
  const stall = () => delay(random.between(10, random.pick([100, 100, 500, 500, 4000])));
  const faults = {
    'request dropped': () => undefined,
    'reply dropped': (forward) => forward().then(() => undefined),
    'request delayed': (forward) => stall().then(forward),
    'reply delayed': (forward) => forward().finally(stall),
    throttled: () => throttled,
    '500 before': () => broken,
    '500 after': (forward) => forward().then(() => broken),
  };
  const proxy = await startStoreProxy(target);
  const counts = { requests: 0, faults: 0 };
  return Object.assign(proxy, {
    faultRate: 0,
    counts,
    requests: undefined,
    intercept(_request, forward) {
      const watched = async () => {
        const sentAt = performance.now();
        const reply = await forward();
        onReply(reply, sentAt);
        return reply;
      };
      counts.requests++;
      if (!random.chance(proxy.faultRate)) return watched();
      counts.faults++;
      return random.pick(Object.values(faults))(watched);
    },
  });
}
