import { parseLenient } from '../../shared/core/json-numbers.ts';
import { messageOf, SluiceError, UnavailableError } from './errors.ts';
import {
  expectedTimes,
  httpRequest,
  type Input,
  type Operation,
  type Output,
} from './operations.ts';
import { replyError } from './reply-error.ts';
import { backoffMs, delay, now, onAbort } from './timing.ts';
import { fetchTransport, type HttpReply, type HttpRequest, type Transport } from './transport.ts';

export interface ConnectionOptions {
  /** Where the API is, without `/v1`. In a page that it serves, this may be empty. */
  url: string;
  /** A bearer token, or a function that gives a fresh one. It is asked before each request. */
  token?: string | (() => string | Promise<string>);
  /** Signs each request, where there is no token. `date` is the time on the server's clock. */
  sign?: (request: HttpRequest, date: Date) => Promise<HttpRequest>;
  transport?: Transport;
  /** How long a call is sent again after it first fails. Default: 10 s. */
  retryForMs?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
  retryForMs?: number;
  /** No failure after this time, by `performance.now()`, is followed by another try. */
  deadline?: number;
  /** How long one try may take. Default: its `waitSeconds` and 5 s, or 35 s for a file. */
  timeoutMs?: number;
}

export interface Reply<Name extends Operation> extends HttpReply {
  body: Output<Name>;
  /** When the try that was answered began, by `performance.now()`. */
  sentAt: number;
}

/** These operations make something new unless they name it, so a retry needs the name. */
const idFields: Partial<Record<Operation, string>> = {
  allocate: 'jobId',
  acquireEngine: 'sessionId',
};

/** AWS refuses a signature whose date is 5 minutes out. */
const maxClockErrorMs = 60_000;

/** A try that got no reply in time. Sluice has then been unavailable for `silentMs` already. */
class Silence extends UnavailableError {
  silentMs = 0;
}

/** Calls the API: authenticates, retries with the same ids, and turns refusals into errors. */
export class Connection {
  readonly url: string;
  readonly retryForMs: number;
  readonly #options: ConnectionOptions;
  readonly #transport: Transport;
  /** How far the server's clock is ahead of this machine's. */
  #clockOffsetMs = 0;

  constructor(options: ConnectionOptions) {
    this.url = options.url.replace(/\/+$/, '');
    this.retryForMs = options.retryForMs ?? 10_000;
    this.#options = options;
    this.#transport = options.transport ?? fetchTransport();
  }

  /** Calls an operation, and gives the whole reply. */
  async call<Name extends Operation>(
    name: Name,
    input: Input<Name>,
    options: CallOptions = {},
  ): Promise<Reply<Name>> {
    const request = httpRequest(this.url, name, withId(input, idFields[name]));
    const { heldMs, replyMs } = expectedTimes(name, input);
    const { signal, timeoutMs = heldMs + replyMs } = options;
    const send = async () => {
      const date = new Date(Date.now() + this.#clockOffsetMs);
      const authenticated = await this.#authenticate(request, date);
      const sentAt = now();
      const reply = await this.#send(authenticated, { signal, timeoutMs, heldMs });
      return { reply, sentAt, date };
    };
    return this.retrying(async () => {
      const first = await send();
      const { reply, sentAt } = this.#correctClock(first.reply, first.date) ? await send() : first;
      if (reply.status >= 300 && reply.status !== 307) throw replyError(reply);
      return { ...reply, body: this.#parse(reply.text) as Output<Name>, sentAt };
    }, options);
  }

  /** Runs `attempt` until it ends in anything but an `UnavailableError`, or time is up. */
  async retrying<T>(attempt: () => Promise<T>, options: CallOptions = {}): Promise<T> {
    const { retryForMs = this.retryForMs, deadline = Infinity } = options;
    let giveUpAt: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        const failingSince = now() - (error instanceof Silence ? error.silentMs : 0);
        giveUpAt ??= Math.min(failingSince + retryForMs, deadline);
        if (!(error instanceof UnavailableError) || now() >= giveUpAt) throw error;
        await delay(Math.min(backoffMs(failures), giveUpAt - now()), options.signal);
      }
    }
  }

  /** If a signature may have been refused for its date, adopts the server's clock and says so. */
  #correctClock({ status, headers }: HttpReply, signedAt: Date): boolean {
    if (status !== 403 || this.#options.token || !headers.date) return false;
    const serverTime = Date.parse(headers.date);
    const isWrong = Math.abs(serverTime - signedAt.getTime()) > maxClockErrorMs;
    if (isWrong) this.#clockOffsetMs = serverTime - Date.now();
    return isWrong;
  }

  async #authenticate(request: HttpRequest, date: Date): Promise<HttpRequest> {
    const { token, sign } = this.#options;
    if (!token) return sign ? sign(request, date) : request;
    const text = (typeof token === 'string' ? token : await token()).trim();
    if (/[^!-~]/.test(text)) {
      const detail =
        'The token holds a space, a line break or an odd character. Give it alone, in one piece.';
      throw new SluiceError('unauthenticated', detail);
    }
    const authorization = `Bearer ${text}`;
    return { ...request, headers: { ...request.headers, authorization } };
  }

  async #send(
    request: HttpRequest,
    { signal, timeoutMs, heldMs }: { signal?: AbortSignal; timeoutMs: number; heldMs: number },
  ) {
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), timeoutMs);
    const stopListening = onAbort(signal, () => attempt.abort());
    try {
      return await this.#transport(request, attempt.signal);
    } catch (cause) {
      signal?.throwIfAborted();
      const problem = `Cannot reach ${this.#name}`;
      if (!attempt.signal.aborted) {
        throw new UnavailableError('unavailable', `${problem}: ${messageOf(cause)}.`, { cause });
      }
      const error = new Silence(
        'unavailable',
        `${problem}: no reply in ${Math.round(timeoutMs)} ms.`,
      );
      error.silentMs = Math.max(0, timeoutMs - heldMs);
      throw error;
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }

  #parse(text: string): unknown {
    try {
      return parseLenient(text);
    } catch {
      throw new SluiceError('invalid-request', `${this.#name} sent no JSON. Check the URL.`);
    }
  }

  get #name(): string {
    return this.url ? `Sluice at ${this.url}` : 'Sluice';
  }
}

function withId(input: object, field: string | undefined): object {
  if (!field || (input as Record<string, unknown>)[field] !== undefined) return input;
  return { ...input, [field]: crypto.randomUUID() };
}
