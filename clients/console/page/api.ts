import type { CallOptions } from '../../sdk/core.ts';
import { hasCode, messageOf, UnavailableError } from '../../sdk/errors.ts';
import type { ConsoleCalls } from '../contract/calls.ts';
import { noteAnswer } from './contact.ts';
import { sendCall } from './send-call.ts';

/** The calls that may run late, or twice, and do no harm. Every other call is an action. */
const harmless = /^(get|list|find|whoami$|createBundle$)/;
const actionWithinMs = 10_000;

/** The SDK's calls, which the server that sent this page makes for it. */
export const api = new Proxy({} as ConsoleCalls, {
  get: (_, name: string) => (input: object, options?: CallOptions) =>
    (harmless.test(name) ? call : act)(name, input, { signal: options?.signal }),
});

const call = async (...args: Parameters<typeof sendCall>): Promise<unknown> => {
  const reply = await sendCall(...args);
  noteAnswer();
  return JSON.parse(await reply.text());
};

/**
 * A request that lies in a suspended server's socket is served when it wakes, and cannot be taken
 * back. So an action is sent only once the API has just answered, and `signal` works until then.
 */
async function act(name: string, input: object, { signal }: { signal?: AbortSignal }) {
  const withinMs = actionWithinMs;
  await call('whoami', {}, { signal, withinMs }).catch(ifUnanswered('Nothing was changed.'));
  signal?.throwIfAborted();
  return call(name, input, { withinMs }).catch(
    ifUnanswered('This was sent, so it may have taken effect, or may yet.'),
  );
}

function ifUnanswered(outcome: string) {
  return (cause: unknown): never => {
    if (!(cause instanceof UnavailableError) || hasCode(cause, 'throttled')) throw cause;
    throw new UnavailableError('unavailable', `${outcome} ${messageOf(cause)}`, { cause });
  };
}
