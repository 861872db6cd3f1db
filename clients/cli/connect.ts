import { readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { type Principal, roleGroups } from '../../shared/core/caller.ts';
import { UnavailableError } from '../sdk/errors.ts';
import { Sluice, type SluiceOptions } from '../sdk/sluice.ts';
import { serverFile } from './commands/serve-options.ts';
import { Failure } from './failure.ts';

export interface ServerOptions {
  url?: string;
  token?: SluiceOptions['token'];
  dataDir: string;
  json?: boolean;
  keepSlots?: SluiceOptions['keepSlots'];
}

/** A person at a prompt would rather hear soon that the server is down. */
const interactiveRetryMs = 2000;

/** A client of the server that the options name, or else of the local one that uses the data folder. */
export async function connect(options: ServerOptions, retryForMs = interactiveRetryMs) {
  const localUrl = await localServerUrl(options.dataDir);
  const url = options.url || localUrl;
  if (!url) {
    const remedy = 'Start one here with `sluice serve`, or set SLUICE_URL.';
    throw new UnavailableError('unavailable', `No server uses ${options.dataDir}. ${remedy}`);
  }
  const isLocal =
    url.replace(/\/+$/, '').replace('//localhost:', '//127.0.0.1:') === localUrl ||
    (isLoopback(url) && Boolean(process.env.SLUICE_LOCAL_SECRET));
  const admin = { user: loginName(), groups: [roleGroups.admin] };
  const token = options.token || (isLocal ? await localToken(options.dataDir, admin) : undefined);
  return new Sluice({ url, token, retryForMs, keepSlots: options.keepSlots });
}

/** A folder may come from anyone, so what it names is trusted with a token only on this machine. */
async function localServerUrl(dataDir: string): Promise<string | undefined> {
  try {
    const { url } = JSON.parse(await readFile(join(dataDir, serverFile), 'utf8'));
    return isLoopback(url) ? url : undefined;
  } catch {
    return undefined;
  }
}

function isLoopback(url: string): boolean {
  return /^http:\/\/(127\.0\.0\.1|localhost):\d+\/?$/.test(url);
}

/** Whoever can read the data folder's secret can sign any token, so this gives nothing away. */
export async function localToken(dataDir: string, principal: Principal): Promise<string> {
  const { existingSecret, signToken } = await import('../../infra/local/tokens.ts');
  const secret = await existingSecret(dataDir);
  if (secret !== undefined) return signToken(secret, principal);
  const remedy =
    "Run this where `sluice serve` runs, name its folder with --data-dir, or set the server's SLUICE_LOCAL_SECRET.";
  throw new Failure(`${dataDir} holds no local server's secret to sign a token with. ${remedy}`);
}

export function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // In a container, the user id may have no name.
    return 'admin';
  }
}
