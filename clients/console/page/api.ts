import type { CallOptions } from '../../sdk/core.ts';
import { UnavailableError } from '../../sdk/errors.ts';
import { replyError } from '../../sdk/reply-error.ts';
import { fetchTransport } from '../../sdk/transport.ts';
import type { ConsoleCalls } from '../contract/calls.ts';
import { credential } from './credential.ts';

const send = fetchTransport();

/** The SDK's calls, which the server that sent this page makes for it. */
export const api = new Proxy({} as ConsoleCalls, {
  get: (_, name: string) => (input: object, options?: CallOptions) => call(name, input, options),
});

async function call(name: string, input = {}, options: CallOptions = {}): Promise<unknown> {
  const { signal = new AbortController().signal } = options;
  const headers = { authorization: `Bearer ${credential()}`, 'content-type': 'application/json' };
  const url = `/console/calls/${name}`;
  const reply = await send(
    { method: 'POST', url, headers, body: JSON.stringify(input) },
    signal,
  ).catch((cause) => {
    const detail = `Nothing answers at ${location.host}. Check that the server still runs.`;
    throw new UnavailableError('unavailable', detail, { cause });
  });
  if (reply.status !== 200) throw replyError(reply);
  return JSON.parse(reply.text);
}
