import { hostname } from 'node:os';
import { type Api, createApi } from './api.ts';
import { Connection, type ConnectionOptions } from './connection.ts';
import { SluiceError } from './errors.ts';
import type { Lease, LeaseOptions } from './leases/lease.ts';
import { Leases } from './leases/leases.ts';
import { type AwsOptions, awsSigner } from './node/aws-signer.ts';
import { nodeTransport } from './node/http.ts';

export interface SluiceOptions extends AwsOptions, Omit<ConnectionOptions, 'url' | 'sign'> {
  /** Default: `SLUICE_URL`. With no `token` and no `SLUICE_TOKEN`, requests are signed for AWS. */
  url?: string;
}

/** A client of Sluice. Make one for each process, so that its leases share their calls. */
export class Sluice {
  /** One method for each route of the API. */
  readonly api: Api;
  /** The same calls, with their status and headers. */
  readonly connection: Connection;
  readonly #leases: Leases;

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
  }

  /** Waits for a slot, runs `work` while renewing it, records the outcome, and always releases. */
  withLease<T>(options: LeaseOptions, work: (lease: Lease) => T | Promise<T>): Promise<T> {
    return this.#leases.run(options, work);
  }

  /** Waits for a slot, and renews it until you call its `release`. */
  acquireLease(options: LeaseOptions): Promise<Lease> {
    return this.#leases.acquire(options);
  }
}

function parseUrl(text: string | undefined): URL {
  if (text && /^\s*https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  const fault = text ? `"${text}" is no http or https URL` : 'There is no URL to call';
  throw new SluiceError('invalid-request', `${fault}. Give Sluice's as \`url\` or in SLUICE_URL.`);
}
