import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { Socket } from 'node:net';
import { ConfiguredRetryStrategy } from '@smithy/util-retry';
import { Problem } from '../core/problem.ts';

/** Where a store is. Empty on Lambda, where the environment says. */
export interface Connection {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
  /** The Unix socket of an embedded store. */
  socketPath?: string;
}

const maxAttempts = 3;

/**
 * How long one try may wait to connect, and then for each sign of life. Three tries of 3 s and 5 s
 * end inside the 29 s of a call. To a silence of 6 s or more, the SDK would add 3 s of its own.
 */
const connectTimeoutMs = 3000;
const callSilenceMs = 5000;

/**
 * Writes to one item run one after another. If a burst were sent all at once, the last of it would
 * time out in the store and be sent again. So it waits here, where only `maxWaitForSocketMs` counts.
 */
const maxSockets = 50;
const maxWaitForSocketMs = 15_000;

/**
 * Options for an AWS client whose calls end inside API Gateway's 30 s. Left alone, the SDK
 * waits 300 s for a reply, and backs off for up to 20 s when it is throttled.
 */
export function clientOptions(
  { socketPath, ...connection }: Connection = {},
  silenceMs = callSilenceMs,
) {
  const agent = { keepAlive: true, maxSockets, ...(socketPath && { socketPath }) };
  return {
    ...connection,
    retryStrategy: new ConfiguredRetryStrategy(maxAttempts, retryDelayMs),
    requestHandler: {
      socketTimeout: silenceMs,
      requestTimeout: silenceMs + maxWaitForSocketMs,
      socketAcquisitionWarningTimeout: maxWaitForSocketMs,
      throwOnRequestTimeout: true,
      httpAgent: withConnectTimeout(new HttpAgent(agent)),
      httpsAgent: withConnectTimeout(new HttpsAgent(agent)),
    },
  };
}

/** The SDK's own `connectionTimeout` would also count the wait for a free socket. */
function withConnectTimeout<Agent extends HttpAgent>(agent: Agent): Agent {
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (...args) => {
    const socket = connect(...args) as Socket;
    const error = { name: 'TimeoutError', message: 'The store did not take the connection.' };
    const giveUp = () => socket.connecting && socket.destroy(Object.assign(new Error(), error));
    setTimeout(giveUp, connectTimeoutMs).unref();
    return socket;
  };
  return agent;
}

export function retryDelayMs(attempt: number): number {
  return Math.random() * Math.min(25 * 2 ** attempt, 500);
}

/** HTTP's "Insufficient Storage", which only the embedded stores send. */
export const diskFailureStatus = 507;

/** An SDK error as the caller should see it: `unavailable` if trying again may help. */
export function storeProblem(error: Error & { $metadata?: { httpStatusCode?: number } }): Error {
  const status = error.$metadata?.httpStatusCode;
  const isThrottled = /Throttl|ThroughputExceeded|LimitExceeded|SlowDown/.test(error.name);
  const isOurFault = status !== undefined && status >= 400 && status < 500 && status !== 429;
  if (isOurFault && !isThrottled) return error;
  let cause = isThrottled ? 'is throttling requests' : 'did not answer';
  if (status === diskFailureStatus) cause = 'cannot write to its disk, which may be full';
  return new Problem('unavailable', `The store ${cause}. Send the same request again shortly.`, {
    cause: error,
  });
}
