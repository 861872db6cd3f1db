import { mkdir } from 'node:fs/promises';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type ServerResponse,
} from 'node:http';
import { Logger } from '@aws-lambda-powertools/logger';
import { S3Client } from '@aws-sdk/client-s3';
import { type Admission, createAdmission } from '../../shared/admission/admission.ts';
import { type Connection, clientOptions } from '../../shared/aws/client-options.ts';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';
import type { ConfigDocument } from '../../shared/config/config.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { roleGroups } from '../../shared/core/caller.ts';
import { type Clock, systemClock } from '../../shared/core/clock.ts';
import { parse } from '../../shared/core/parse.ts';
import { Problem } from '../../shared/core/problem.ts';
import { systemRandom } from '../../shared/core/random.ts';
import type { Log } from '../../shared/core/telemetry.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { type Settings, settingsSchema } from '../../shared/platform/settings.ts';
import { gateway } from './gateway.ts';
import { listenOnLoopback, type Stop, stopListening } from './listen.ts';
import { ensureBucket, startEmbeddedBucket } from './local-bucket.ts';
import { localFunctions } from './local-functions.ts';
import { ensureTable, startEmbeddedTable } from './local-table.ts';
import { StartError } from './start-error.ts';
import { localSecret, signToken, tokenVerifier } from './tokens.ts';

export interface LocalOptions {
  port: number;
  dataDir: string;
  config?: ConfigDocument;
  dynamodbEndpoint?: string;
  s3Endpoint?: string;
  /** Signs tokens. The default is the data folder's own. */
  secret?: string;
  settings?: Partial<Settings>;
  clock?: Clock;
  log?: Log;
  /** Makes the console that is served beside the API. */
  site?: (url: string, adminToken: string) => Site;
}

export interface Site {
  /** What to add to the server's URL to sign in. A browser sends a fragment to no server. */
  signInPath: string;
  /** Answers a request if it is for the console, and says whether it was. */
  serve(request: IncomingMessage, response: ServerResponse): boolean;
}

export interface LocalServer {
  url: string;
  secret: string;
  adminToken: string;
  /** Opens the console as the admin, until this server stops. */
  consoleLink: string;
  platform: Platform;
  /** About the configuration that it was started with. */
  warnings: string[];
  /** Reads the configuration now, so that no request has to after a quiet spell. */
  refreshConfig(): Promise<unknown>;
  /** Runs the `lease-cleanup` function once. */
  cleanUp(): Promise<void>;
  stop(): Promise<void>;
}

/** No client may look for real credentials. These are the ones that a stock s3rver accepts. */
const offline = {
  region: 'us-east-1',
  credentials: { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' },
} satisfies Connection;

/** Runs Sluice's handlers in this process, behind the local gateway. */
export async function startLocalServer(options: LocalOptions): Promise<LocalServer> {
  const started: Stop[] = [];
  const stop = async () => {
    for (const stopOne of started.splice(0).reverse()) await stopOne();
  };
  try {
    return { ...(await start(options, started)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function start(options: LocalOptions, started: Stop[]): Promise<Omit<LocalServer, 'stop'>> {
  const { dataDir } = options;
  await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error: Error) => {
    throw new StartError(`${dataDir} cannot be the data folder: ${error.message}`);
  });
  const secret = options.secret ?? (await localSecret(dataDir));
  const platform = await openPlatform(options, started);

  // Presigned URLs need the gateway's URL, so it listens first, and holds requests until it is ready.
  let beginServing: (listener: RequestListener) => void = () => {};
  const serving = new Promise<RequestListener>((resolve) => {
    beginServing = resolve;
  });
  const server = createServer(async (request, response) => (await serving)(request, response));
  const url = await listenOnLoopback(server, options.port);
  started.push(() => stopListening(server));

  const bucket = options.s3Endpoint
    ? undefined
    : await startEmbeddedBucket({ dataDir, gatewayUrl: url, secret });
  if (bucket) started.push(bucket.stop);
  const s3 = { ...offline, ...(bucket?.connection ?? { endpoint: options.s3Endpoint }) };
  const s3Client = new S3Client({ ...clientOptions(s3, 3000), forcePathStyle: true });
  await ensureBucket(s3Client, platform.settings.bucketName)
    .catch(unreachable(options.s3Endpoint))
    .finally(() => s3Client.destroy());

  const config = new ConfigSource(platform);
  const admission = createAdmission(platform, config);
  const warnings = options.config ? await adoptFile(admission, options.config) : [];
  const { handlers, cleanUp } = localFunctions({ platform, config, admission, s3, dataDir });

  const serveApi = gateway(handlers, await tokenVerifier(secret));
  const adminToken = await signToken(secret, { user: 'admin', groups: [roleGroups.admin] });
  const site = options.site?.(url, adminToken);
  beginServing((request, response) => {
    if (site?.serve(request, response)) return;
    if (!bucket?.servePresigned(request, response)) void serveApi(request, response);
  });
  const consoleLink = url + (site?.signInPath ?? '');
  return {
    url,
    secret,
    adminToken,
    consoleLink,
    platform,
    warnings,
    cleanUp,
    refreshConfig: () => config.reload(),
  };
}

/** A queue that the file would remove may be busy, and it can drain only while the server runs. */
function adoptFile({ liveConfig }: Admission, document: ConfigDocument): Promise<string[]> {
  const config = parse(configSchema, document);
  return liveConfig
    .adopt({ config, author: 'the --config file', managed: false })
    .catch((error) => {
      if (!(error instanceof Problem && error.code === 'queue-busy')) throw error;
      return [`The --config file was NOT applied. ${error.message}`];
    });
}

async function openPlatform(options: LocalOptions, started: Stop[]): Promise<Platform> {
  const embedded = options.dynamodbEndpoint ? undefined : await startEmbeddedTable(options.dataDir);
  if (embedded) started.push(embedded.stop);
  const connection = embedded?.connection ?? { endpoint: options.dynamodbEndpoint };
  const client = dynamoClient({ ...offline, ...connection });
  started.push(async () => client.destroy());

  const settings = settingsSchema.parse({
    tableName: 'sluice',
    bucketName: 'sluice',
    ...options.settings,
  });
  await ensureTable(client, settings.tableName).catch(unreachable(options.dynamodbEndpoint));
  return {
    table: new DynamoTable(client, settings.tableName),
    clock: options.clock ?? systemClock,
    random: systemRandom,
    log: options.log ?? new Logger({ serviceName: 'sluice', logLevel: 'WARN' }),
    metrics: { record() {} },
    settings,
  };
}

function unreachable(endpoint: string | undefined) {
  return (error: Error): never => {
    if (endpoint === undefined) throw error;
    throw new StartError(`The store at ${endpoint} cannot be used: ${error.message || error.name}`);
  };
}
