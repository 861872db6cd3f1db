import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import type { Admission } from '../../shared/admission/admission.ts';
import type { Connection } from '../../shared/aws/client-options.ts';
import { type ConfigDocument, configSchema } from '../../shared/config/config.ts';
import { parse } from '../../shared/core/parse.ts';
import { Problem } from '../../shared/core/problem.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { type Settings, settingsSchema } from '../../shared/platform/settings.ts';
import { listenOnLoopback, type Stop, stopListening } from './listen.ts';
import { type ApiOptions, type ApiSetup, localApi } from './local-api.ts';
import { ensureBucket, startEmbeddedBucket } from './local-bucket.ts';
import { ensureTable, startEmbeddedTable } from './local-table.ts';
import { ProfileProcess } from './profile-process.ts';
import { StartError } from './start-error.ts';
import { localSecret } from './tokens.ts';

export interface LocalOptions extends ApiOptions {
  port: number;
  dataDir: string;
  config?: ConfigDocument;
  dynamodbEndpoint?: string;
  s3Endpoint?: string;
  /** Signs tokens. The default is the data folder's own. */
  secret?: string;
  settings?: Partial<Settings>;
  verbose?: boolean;
  /** A program that calls `serveProfiles`. Without one, profiles are handled in this process. */
  profileServer?: URL;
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

/** Runs Sluice's handlers behind the local gateway. */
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
  const names = { tableName: 'sluice', bucketName: 'sluice' };
  const settings = settingsSchema.parse({ ...names, ...options.settings });

  const table = options.dynamodbEndpoint ? undefined : await startEmbeddedTable(dataDir);
  if (table) started.push(table.stop);
  const dynamodb = { ...offline, ...(table?.connection ?? { endpoint: options.dynamodbEndpoint }) };
  await ensureTable(dynamodb, settings.tableName).catch(unreachable(options.dynamodbEndpoint));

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
  await ensureBucket(s3, settings.bucketName).catch(unreachable(options.s3Endpoint));

  const { clock = Date, profileServer, verbose } = options;
  const setup: ApiSetup = {
    ...{ url, secret, dataDir, dynamodb, s3, settings, verbose },
    consoleKey: randomBytes(24).toString('base64url'),
    buildsLostAt: clock.now(),
  };
  const api = await localApi(setup, options);
  const profiles = profileServer && new ProfileProcess(profileServer, setup);
  started.push(api.stop, async () => profiles?.stop());
  const warnings = options.config ? await adoptFile(api.admission, options.config) : [];
  await api.launchers?.start();

  beginServing((request, response) => {
    if (bucket?.servePresigned(request, response) || profiles?.serve(request, response)) return;
    api.serve(request, response);
  });
  const { adminToken, consoleLink, platform, cleanUp, refreshConfig } = api;
  return { url, secret, adminToken, consoleLink, platform, warnings, cleanUp, refreshConfig };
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

function unreachable(endpoint: string | undefined) {
  return (error: Error): never => {
    if (endpoint === undefined) throw error;
    throw new StartError(`The store at ${endpoint} cannot be used: ${error.message || error.name}`);
  };
}
