import { now } from '../timing.ts';

interface TimedReply {
  body: { expiresInMs: number };
  sentAt: number;
}

/** How long the session, lock or engine that a reply tells of is still sure to last. */
export function timeLeftMs({ body, sentAt }: TimedReply): number {
  return sentAt + body.expiresInMs - now();
}

/** A reply that was long on its way, as to a suspended process, is no ground to start anything. */
export function isStale(reply: TimedReply): boolean {
  return timeLeftMs(reply) < reply.body.expiresInMs / 10;
}
