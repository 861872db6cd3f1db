import { createServer, type Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { messageOf } from '../../sdk/errors.ts';
import { now } from '../../sdk/timing.ts';
import { type Address, isLoopback, listen } from '../core/address.ts';
import type { Adapter, ProxyContext, ProxyOptions } from '../core/proxy.ts';
import { Login, type Welcome } from './login.ts';
import { Session, type SessionOptions } from './session/session.ts';
import { type LoginRequest, Newcomer } from './startup.ts';
import { keepAliveMs, Upstream, type UpstreamTls } from './upstream.ts';
import { hangUp, Link } from './wire/link.ts';
import { FatalError, report } from './wire/messages.ts';

export interface PostgresOptions extends ProxyOptions {
  upstream: Address;
  /** By default it is `off` for loopback with no `upstreamCa`, and otherwise `verify`. */
  upstreamTls?: UpstreamTls;
  loginSeconds: number;
  explain: boolean;
  notices: boolean;
}

const tickMs = 100;
/** Room above `maxConnections`, so that a full proxy can still take cancels, and say that it is full. */
const spareSockets = 1000;
const shuttingDown = 'The proxy is shutting down.';

export async function startPostgresAdapter(
  context: ProxyContext,
  options: PostgresOptions,
): Promise<Adapter> {
  const listener = new Listener(context, options);
  const server = createServer(
    { noDelay: true, keepAlive: true, keepAliveInitialDelay: keepAliveMs },
    (socket) => listener.accept(socket),
  );
  server.maxConnections = options.maxConnections + spareSockets;
  const address = await listen(server, options.listen);
  server.on('error', (error) => context.log.error('Cannot accept.', { cause: error.message }));
  const timer = setInterval(() => listener.tick(), tickMs);
  return {
    address,
    // The port stays open, because a cancel comes on a new connection.
    drain: () => listener.drain(),
    close() {
      clearInterval(timer);
      server.close();
      listener.close();
    },
  };
}

/** Takes each new connection as far as a session, and keeps track of the sessions. */
class Listener {
  readonly #context: ProxyContext;
  readonly #options: PostgresOptions;
  readonly #sessionOptions: SessionOptions;
  readonly #secureContext: SecureContext | undefined;
  readonly #sessions = new Set<Session>();
  readonly #byCancelKey = new Map<string, Session>();
  /** Those that have a connection to Postgres, or are making one. */
  #connections = 0;
  #onDrained: (() => void) | undefined;
  #hasWarnedOfTrust = false;

  constructor(context: ProxyContext, options: PostgresOptions) {
    const { guard, certificate, upstreamCa, metrics } = context;
    const isNear = isLoopback(options.upstream) && !upstreamCa;
    const tls = options.upstreamTls ?? (isNear ? 'off' : 'verify');
    const upstream = new Upstream(options.upstream, tls, upstreamCa);
    this.#context = context;
    this.#options = options;
    this.#sessionOptions = { guard, upstream, explain: options.explain, notices: options.notices };
    this.#secureContext = certificate && createSecureContext(certificate);
    metrics.gauge('connections', 'Clients that are connected.', () => this.#connections);
  }

  async accept(socket: Socket): Promise<void> {
    // Whoever uses the socket sees it close.
    socket.on('error', () => {});
    const newcomer = new Newcomer(socket, this.#secureContext);
    const late = new AbortController();
    const refuse = (error: FatalError) => {
      this.#note(error);
      hangUp(newcomer.socket, report('FATAL', error.sqlState, error.message));
    };
    const { loginSeconds } = this.#options;
    const timer = setTimeout(() => {
      refuse(new FatalError('login-timeout', '57014', `The login took over ${loginSeconds} s.`));
      late.abort();
    }, loginSeconds * 1000).unref();
    try {
      const startup = await newcomer.readStartup();
      if ('cancelKey' in startup)
        await this.#cancel(startup.cancelKey).finally(() => hangUp(newcomer.socket));
      else await this.#logIn(newcomer, startup, late.signal);
    } catch (error) {
      if (error instanceof FatalError && !late.signal.aborted) refuse(error);
      else hangUp(newcomer.socket);
    } finally {
      clearTimeout(timer);
    }
  }

  tick(): void {
    const time = now();
    for (const session of this.#sessions) {
      session.turn?.tick(time);
      if (this.#onDrained && session.isIdle) dismiss(session);
    }
    if (this.#connections === 0) this.#onDrained?.();
  }

  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDrained = resolve;
      this.tick();
    });
  }

  close(): void {
    for (const session of this.#sessions) {
      dismiss(session);
      session.link.destroy();
    }
  }

  /** A key that is not known here may be that of another proxy's client. */
  #cancel(key: Buffer): Promise<void> {
    const session = this.#byCancelKey.get(key.toString('hex'));
    return session ? session.cancel() : this.#sessionOptions.upstream.cancel(key);
  }

  async #logIn(newcomer: Newcomer, request: LoginRequest, signal: AbortSignal): Promise<void> {
    const server = await this.#connect(signal);
    if (!newcomer.socket.writable) {
      server.destroy();
      return;
    }
    const link = new Link(newcomer.socket, server, (error) => this.#note(error));
    server.write(request.packet);
    await new Promise<void>((resolve) => {
      link.owner = new Login(link, newcomer.isSecure, (welcome) => {
        resolve();
        if (welcome) this.#begin(link, server, request, welcome);
      });
    });
  }

  async #connect(signal: AbortSignal): Promise<Socket> {
    const { maxConnections } = this.#options;
    if (this.#onDrained) throw new FatalError('draining', '57P03', shuttingDown);
    if (this.#connections >= maxConnections) {
      const fault = `The proxy has ${maxConnections} connections, which is its --max-connections.`;
      throw new FatalError('too-many', '53300', fault);
    }
    this.#connections++;
    try {
      const server = await this.#sessionOptions.upstream.connect(signal);
      return server.once('close', () => this.#connections--);
    } catch (error) {
      this.#connections--;
      const fault = `The proxy cannot connect to Postgres: ${messageOf(error)}`;
      throw new FatalError('upstream', '08006', fault);
    }
  }

  #begin(link: Link, server: Socket, { parameters }: LoginRequest, welcome: Welcome): void {
    const session = new Session(link, parameters, welcome, this.#sessionOptions);
    const key = welcome.cancelKey.toString('hex');
    this.#sessions.add(session);
    this.#byCancelKey.set(key, session);
    server.once('close', () => {
      this.#sessions.delete(session);
      this.#byCancelKey.delete(key);
    });
    if (!welcome.wasChallenged && !this.#hasWarnedOfTrust) {
      this.#hasWarnedOfTrust = true;
      this.#context.log.warn(
        "Postgres asked for no password. pg_hba.conf sees the proxy's address, so `trust` there lets any client be any user.",
        { user: parameters.get('user') },
      );
    }
    link.owner = session;
    session.readServer();
  }

  /** Logs why a connection ends, and gives the error to tell its client. */
  #note(thrown: unknown): FatalError {
    const isExpected = thrown instanceof FatalError;
    const error = isExpected ? thrown : new FatalError('fault', 'XX000', 'The proxy has a fault.');
    const { log, metrics } = this.#context;
    metrics.refusedConnections.inc({ cause: error.kind });
    if (isExpected) log.warn('Ended a connection.', { cause: error.message });
    else log.error('Ended a connection.', { error: thrown });
    return error;
  }
}

function dismiss({ link }: Session): void {
  link.dismiss(new FatalError('draining', '57P01', shuttingDown));
}
