import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { Logger } from '@aws-lambda-powertools/logger';
import type { Connection } from '../../shared/aws/client-options.ts';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { roleGroups } from '../../shared/core/caller.ts';
import { type Clock, systemClock } from '../../shared/core/clock.ts';
import { systemRandom } from '../../shared/core/random.ts';
import type { Log } from '../../shared/core/telemetry.ts';
import type { CommandLaunchers } from '../../shared/launchers/local/command-launcher.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import type { Settings } from '../../shared/platform/settings.ts';
import { gateway } from './gateway.ts';
import { type LocalEnvironment, localFunctions } from './local-functions.ts';
import { signToken, tokenVerifier } from './tokens.ts';

/** All that a process needs to answer requests. It is plain data, so it can be sent to another. */
export interface ApiSetup extends LocalEnvironment {
  url: string;
  secret: string;
  consoleKey: string;
  dynamodb: Connection;
  settings: Settings;
  verbose?: boolean;
}

/** What cannot be sent to another process. */
export interface ApiOptions {
  clock?: Clock;
  log?: Log;
  /** By engine type. The process that is given them owns their engines. */
  launchers?: CommandLaunchers;
  /** Makes the console that is served beside the API. `key` is the secret in its link. */
  site?: (url: string, adminToken: string, key: string) => Site;
}

export interface Site {
  /** What to add to the server's URL to sign in. A browser sends a fragment to no server. */
  signInPath: string;
  /** Answers a request if it is for the console, and says whether it was. */
  serve(request: IncomingMessage, response: ServerResponse): boolean;
}

/** The API and the console, on stores that are running already. */
export async function localApi(setup: ApiSetup, given: ApiOptions) {
  const { url, secret, settings } = setup;
  const client = dynamoClient(setup.dynamodb);
  const platform: Platform = {
    table: new DynamoTable(client, settings.tableName),
    clock: given.clock ?? systemClock,
    random: systemRandom,
    log:
      given.log ?? new Logger({ serviceName: 'sluice', logLevel: setup.verbose ? 'INFO' : 'WARN' }),
    metrics: { record() {} },
    settings,
  };
  const { handlers, ...services } = localFunctions(platform, setup, given.launchers);
  const serveApi = gateway(handlers, await tokenVerifier(secret));

  const adminToken = await signToken(secret, { user: 'admin', groups: [roleGroups.admin] });
  const site = given.site?.(url, adminToken, setup.consoleKey);
  const serve: RequestListener = (request, response) => {
    if (!site?.serve(request, response)) void serveApi(request, response);
  };
  const stop = async () => {
    await services.launchers?.stop();
    client.destroy();
  };
  return {
    ...services,
    platform,
    adminToken,
    consoleLink: url + (site?.signInPath ?? ''),
    serve,
    stop,
  };
}
