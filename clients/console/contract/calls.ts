import type { Api, CallOptions, Input, Output } from '../../sdk/core.ts';
import type { Outline } from './outline.ts';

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
  'getEngine',
  'drainEngine',
  'listJobs',
  'getJob',
  'getOutline',
  'getDiagnosis',
  'createBundle',
  'getBundle',
] as const;

type CallName = (typeof callNames)[number];

/** The SDK's own calls, but for these two. */
export interface ConsoleCalls extends Pick<Api, Exclude<CallName, 'whoami' | 'getOutline'>> {
  whoami(input: object, options?: CallOptions): Promise<Viewer>;
  getOutline(input: Input<'getProfile'>, options?: CallOptions): Promise<Outline>;
}

export type Viewer = Output<'whoami'> & { server: string };
