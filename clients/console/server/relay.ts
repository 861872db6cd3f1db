import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { Problem } from '../../../shared/core/problem.ts';
import type { ApiResult } from '../../../shared/http/events.ts';
import { messageOf, SluiceError } from '../../sdk/errors.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import { callNames } from '../contract/calls.ts';
import { sendBundleFile } from './bundle-file.ts';
import { consoleCalls } from './calls.ts';

const maxInputBytes = 64 * 1024;

/**
 * Makes one of the page's calls. The request's body is its input, and the reply's its output. It
 * returns nothing if it has sent the reply itself, as it does a bundle's file.
 */
export async function relay(
  client: Sluice,
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<ApiResult | undefined> {
  const known = [...callNames, 'getBundleFile' as const].find((each) => each === name);
  if (!known) throw new Problem('not-found', 'The console makes no call of this name.');
  const left = new AbortController();
  const { signal } = left;
  response.once('close', () => left.abort());
  // The API judges the input.
  const input = (await readInput(request)) as never;
  try {
    if (known === 'getBundleFile') return await sendBundleFile(client, input, response, signal);
    // The page polls, so it has retries of its own.
    return jsonResult(200, await consoleCalls(client)[known](input, { signal, retryForMs: 0 }));
  } catch (error) {
    const detail = messageOf(error);
    if (error instanceof SluiceError) {
      return jsonResult(error.status ?? 502, { code: error.code, detail });
    }
    // This is how the SDK refuses an input that it cannot put in a URL.
    if (error instanceof TypeError) throw new Problem('invalid-request', detail);
    throw error;
  }
}

async function readInput(request: IncomingMessage): Promise<object> {
  if (!(Number(request.headers['content-length']) <= maxInputBytes)) {
    throw new Problem('too-large', `A call needs a Content-Length of at most ${maxInputBytes}.`);
  }
  const input = await json(request).catch(() => undefined);
  if (typeof input === 'object' && input !== null) return input;
  throw new Problem('invalid-request', "A call's input must be a JSON object.");
}

function jsonResult(statusCode: number, body: unknown): ApiResult {
  const headers = { 'content-type': 'application/json' };
  return { statusCode, headers, body: JSON.stringify(body) };
}
