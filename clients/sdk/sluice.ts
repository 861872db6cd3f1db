import { hostname } from 'node:os';
import type { ConfigDocument } from '../../shared/config/config.ts';
import { type Api, createApi } from './api.ts';
import { Connection, type ConnectionOptions } from './connection.ts';
import type { EngineOptions } from './engines/acquire-engine.ts';
import { type RunEngineOptions, type RunningEngine, runEngine } from './engines/run-engine.ts';
import { type EngineSession, withEngine } from './engines/with-engine.ts';
import { SluiceError } from './errors.ts';
import type { SlotKeeper } from './kept/slot-keeper.ts';
import type { KeepOptions } from './kept/surroundings.ts';
import type { Lease, LeaseOptions } from './leases/lease.ts';
import { Leases, runOn } from './leases/leases.ts';
import { type AwsOptions, awsSigner } from './node/aws-signer.ts';
import { type BundleRequest, type SavedBundle, saveBundle } from './node/bundles.ts';
import { nodeTransport } from './node/http.ts';
import { type AttemptId, type ProfileUpload, readProfile, uploadProfile } from './node/profiles.ts';
import type { Output } from './operations.ts';

export interface SluiceOptions extends AwsOptions, Omit<ConnectionOptions, 'url' | 'sign'> {
  /** Default: `SLUICE_URL`. With no `token` and no `SLUICE_TOKEN`, requests are signed for AWS. */
  url?: string;
  /** For a gateway with the service role: keeps slots between queries, so that most need no call. */
  keepSlots?: boolean | KeepOptions;
}

/** A client of Sluice. Make one for each process, so that its leases share their calls. */
export class Sluice {
  /** One method for each route of the API. */
  readonly api: Api;
  /** The same calls, with their status and headers. */
  readonly connection: Connection;
  readonly #leases: Leases;
  /** A promise while its code is being loaded. */
  #keeper: SlotKeeper | Promise<SlotKeeper> | undefined;

  constructor(options: SluiceOptions = {}) {
    const url = parseUrl(options.url ?? process.env.SLUICE_URL);
    this.connection = new Connection({
      ...options,
      url: url.origin + url.pathname,
      token: options.token ?? (options.credentials ? undefined : process.env.SLUICE_TOKEN),
      sign: awsSigner(url, options),
      transport: options.transport ?? nodeTransport,
    });
    this.api = createApi(this.connection);
    const holder = `${hostname()}:${process.pid}:${crypto.randomUUID().slice(0, 4)}`;
    this.#leases = new Leases(this.connection, holder);
    if (options.keepSlots)
      this.#keeper = this.#startKeeping(holder, keepOptions(options.keepSlots));
  }

  /** Waits for a slot, runs `work` while renewing it, records the outcome, and always releases. */
  withLease<T>(options: LeaseOptions, work: (lease: Lease) => T | Promise<T>): Promise<T> {
    return runOn(this.acquireLease(options), options, work);
  }

  /** Waits for a slot, and renews it until you call its `release`. */
  acquireLease(options: LeaseOptions): Promise<Lease> {
    const keeper = this.#keeper;
    if (keeper instanceof Promise) return keeper.then((loaded) => loaded.acquire(options));
    return (keeper ?? this.#leases).acquire(options);
  }

  /** With `keepSlots`, the queue that the rules last heard would give a query, if they give it one. */
  queueOf(options: LeaseOptions): string | undefined {
    return this.#keeper instanceof Promise ? undefined : this.#keeper?.queueOf(options);
  }

  /**
   * With `keepSlots`, waits for the queries that wait or run on kept slots, gives the slots back and
   * sends the rest of the query log. Later queries each get a lease of their own.
   */
  async close(): Promise<void> {
    await (await this.#keeper)?.close();
  }

  /** Runs `work` in a session on an engine of the pool, and launches one if none can serve. */
  withEngine<T>(
    options: EngineOptions,
    work: (session: EngineSession) => T | Promise<T>,
  ): Promise<T> {
    return withEngine(this.connection, options, work);
  }

  /** An engine's own side: sends heartbeats while `serve` runs, then frees the slot. */
  runEngine<T>(
    options: RunEngineOptions,
    serve: (engine: RunningEngine) => T | Promise<T>,
  ): Promise<T> {
    const engineId = options.engineId ?? process.env.SLUICE_ENGINE_ID;
    const engineToken = options.engineToken ?? process.env.SLUICE_ENGINE_TOKEN;
    return runEngine(this.connection, { ...options, engineId, engineToken }, serve);
  }

  /** Stores a profile or a part of one. It is compressed, and goes by presigned URL if it is large. */
  async uploadProfile(upload: ProfileUpload): Promise<Output<'putFullProfile'>> {
    // The profile may reach Sluice before the record does, and so decide whose job it is.
    const owner = (await this.#keeper)?.recordProfiled(upload.jobId);
    return uploadProfile(this.connection, { ...upload, user: upload.user ?? owner });
  }

  /** The text of an attempt's merged profile, however large. */
  readProfile(attempt: AttemptId & { signal?: AbortSignal }): Promise<string> {
    return readProfile(this.connection, attempt);
  }

  /** Has a job's support bundle built, and writes it to disk. */
  saveBundle(request: BundleRequest): Promise<SavedBundle> {
    return saveBundle(this.connection, request);
  }

  /** The configuration in force, and the `etag` to base a change on. */
  async readConfig(): Promise<{ config: Output<'getConfig'>; etag: string }> {
    const { body, headers } = await this.connection.call('getConfig', {});
    return { config: body, etag: headers.etag ?? '' };
  }

  /** Replaces the configuration. Given an `etag`, it fails if someone else has changed it since. */
  async applyConfig(
    config: ConfigDocument,
    { etag, dryRun }: { etag?: string; dryRun?: boolean } = {},
  ): Promise<Output<'putConfig'>> {
    const basis = etag ?? (await this.readConfig()).etag;
    return this.api.putConfig({ ...config, dryRun, 'if-match': basis });
  }

  async #startKeeping(holder: string, options: KeepOptions): Promise<SlotKeeper> {
    const { startKeeping } = await import('./kept/start-keeping.ts');
    this.#keeper = startKeeping(this.connection, this.#leases, holder, options);
    return this.#keeper;
  }
}

function keepOptions(given: true | KeepOptions): KeepOptions {
  const options = given === true ? {} : given;
  const { ttlSeconds = 30 } = options;
  if (ttlSeconds >= 2 && ttlSeconds <= 30) return options;
  throw new SluiceError('invalid-request', 'keepSlots.ttlSeconds must be from 2 to 30.');
}

function parseUrl(text: string | undefined): URL {
  if (text && /^\s*https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  const fault = text ? `"${text}" is no http or https URL` : 'There is no URL to call';
  throw new SluiceError('invalid-request', `${fault}. Give Sluice's as \`url\` or in SLUICE_URL.`);
}
