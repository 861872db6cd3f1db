import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Log } from '../../../shared/core/telemetry.ts';
import { messageOf, UnavailableError } from '../../sdk/errors.ts';
import type { KeepOptions } from '../../sdk/kept/surroundings.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import { delay } from '../../sdk/timing.ts';
import { type Address, isLoopback, listen } from './address.ts';
import { Groups } from './groups.ts';
import { Guard, ttlSeconds } from './guard.ts';
import { learnFromUsage } from './learn-from-usage.ts';
import { ProxyMetrics } from './metrics.ts';
import { statusServer } from './status-server.ts';
import { Stop } from './stop.ts';

/** The settings that every proxy has. */
export interface ProxyOptions {
  listen: Address;
  /** Where `/health` and `/metrics` are served. */
  status?: Address;
  /** These four are paths of files. */
  groups?: string;
  tlsCert?: string;
  tlsKey?: string;
  upstreamCa?: string;
  whenUnavailable: 'run' | 'refuse';
  drainSeconds: number;
  maxConnections: number;
}

/** What the core gives an adapter. */
export interface ProxyContext {
  guard: Guard;
  metrics: ProxyMetrics;
  log: Log;
  /** What to show to clients, if they are to use TLS. */
  certificate?: { cert: Buffer; key: Buffer };
  /** Who to trust for the engine's certificate, in place of the usual authorities. */
  upstreamCa?: Buffer;
}

/** One engine's protocol, once it listens. */
export interface Adapter {
  address: Address;
  /** Takes no new client, and resolves once the work of those that it has is done. */
  drain(): Promise<void>;
  /** Ends every connection that is left. */
  close(): void | Promise<void>;
}

export interface RunningProxy {
  address: Address;
  status?: Address;
  metrics: ProxyMetrics;
  /** Drains, cancels what is left after `drainSeconds` or when `hurry` aborts, and frees the slots. */
  stop(hurry?: AbortSignal): Promise<void>;
}

/** How long a proxy that is shutting down waits for the engine to cancel, and then for Sluice. */
const lastStepMs = 10_000;

/** Starts what every proxy has, around the adapter for one protocol. */
export async function startProxy(
  { connect, log }: { connect(keepSlots: KeepOptions): Sluice | Promise<Sluice>; log: Log },
  options: ProxyOptions,
  startAdapter: (context: ProxyContext) => Promise<Adapter>,
): Promise<RunningProxy> {
  const certificate = await readCertificate(options);
  const upstreamCa = options.upstreamCa ? await readFile(options.upstreamCa) : undefined;
  const groups = new Groups(options.groups, log);
  const metrics = new ProxyMetrics();
  const { whenUnavailable } = options;
  const sluice = await connect({
    ttlSeconds,
    duringOutage: whenUnavailable === 'run' ? 'keep-running' : 'stop',
    onOutage: (error) => guard.noteOutage(error),
  });
  const guard = new Guard({ sluice, groups, metrics, log, whenUnavailable });
  await checkRole(sluice, log);
  const stopLearning = await learnFromUsage(guard);
  const adapter = await startAdapter({ guard, metrics, log, certificate, upstreamCa });
  if (!certificate && !isLoopback(options.listen)) {
    log.warn('Clients connect with no TLS. Give --tls-cert and --tls-key to protect them.', {});
  }
  let stopped: Promise<void> | undefined;
  const server = statusServer(metrics, () => stopped !== undefined);

  async function stop(hurry?: AbortSignal): Promise<void> {
    const drained = adapter.drain();
    await within(options.drainSeconds * 1000, drained, hurry);
    const canceled = guard.stopAll(new Stop('shutdown', 'The proxy is shutting down.'));
    await within(lastStepMs, canceled);
    await adapter.close();
    await within(lastStepMs, sluice.close());
    stopLearning();
    groups.close();
    server.close().closeAllConnections();
  }

  try {
    const status = options.status && (await listen(server, options.status));
    return {
      address: adapter.address,
      status,
      metrics,
      stop: (hurry) => (stopped ??= stop(hurry)),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function readCertificate({ tlsCert, tlsKey }: ProxyOptions) {
  if (!tlsCert && !tlsKey) return undefined;
  if (!tlsCert || !tlsKey) throw new Error('Give --tls-cert and --tls-key together.');
  const certificate = { cert: await readFile(tlsCert), key: await readFile(tlsKey) };
  try {
    createSecureContext(certificate);
  } catch (error) {
    const fault = `${tlsCert} and ${tlsKey} must be a certificate and its key, in PEM`;
    throw new Error(`${fault}: ${messageOf(error)}`);
  }
  return certificate;
}

/** A proxy that may not act for its users would refuse every query, so it does not start. */
async function checkRole(sluice: Sluice, log: Log): Promise<void> {
  try {
    const { user, role } = await sluice.api.whoami({});
    if (role !== 'user') return;
    throw new Error(`A proxy needs the service role, to act for its users, and ${user} lacks it.`);
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    log.warn('Sluice cannot be reached.', { cause: error.message });
  }
}

/** Waits for `work`, but for no longer than `ms`, or than until `hurry` aborts. */
async function within(ms: number, work: Promise<void>, hurry?: AbortSignal): Promise<void> {
  const done = new AbortController();
  const signal = AbortSignal.any(hurry ? [hurry, done.signal] : [done.signal]);
  await Promise.race([work, delay(ms, signal).catch(() => {})]);
  done.abort();
}
