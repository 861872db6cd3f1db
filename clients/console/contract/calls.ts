import type { Api, CallOptions, Output } from '../../sdk/core.ts';

/**
 * All that the page can do. It cannot take or release a lease, or store a profile. Of the
 * configuration, it can read and change only a queue's limits.
 */
export const callNames = [
  'whoami',
  'listQueues',
  'listQueueLeases',
  'getQueueLimits',
  'changeQueueLimits',
  'pauseQueue',
  'resumeQueue',
  'revoke',
  'cancel',
  'getLease',
  'getUsage',
  'listEngines',
  'drainEngine',
  'listJobs',
  'getJob',
  'getOutline',
  'getDiagnosis',
  'createBundle',
  'getBundle',
] as const;

type CallName = (typeof callNames)[number];

/** The SDK's own calls, but for this one. */
export interface ConsoleCalls extends Pick<Api, Exclude<CallName, 'whoami'>> {
  whoami(input: object, options?: CallOptions): Promise<Viewer>;
}

export type Viewer = Output<'whoami'> & { server: string };
