import { UnavailableError } from '../../sdk/errors.ts';
import { replyError } from '../../sdk/reply-error.ts';
import { credential } from './credential.ts';

interface Limits {
  signal?: AbortSignal;
  /** How long the reply may take. Without it there is no limit, since a profile may take minutes. */
  withinMs?: number;
}

/** Sends one call to the server that sent this page, and reads the whole reply. */
export async function sendCall(name: string, input: object, limits: Limits): Promise<Blob> {
  const { signal, withinMs } = limits;
  const tooLate = new AbortController();
  const timer = withinMs && setTimeout(() => tooLate.abort(), withinMs);
  const { status, body } = await fetch(`/console/calls/${name}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${credential()}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
    signal: AbortSignal.any([tooLate.signal, ...(signal ? [signal] : [])]),
  })
    .then(async (reply) => ({ status: reply.status, body: await reply.blob() }))
    .catch((cause) => {
      signal?.throwIfAborted();
      const detail = tooLate.signal.aborted
        ? 'Sluice does not answer. It may be suspended or overloaded.'
        : `Nothing answers at ${location.host}. Check that the server still runs.`;
      throw new UnavailableError('unavailable', detail, { cause });
    })
    .finally(() => clearTimeout(timer));
  if (status !== 200) throw replyError({ status, text: await body.text() });
  return body;
}
