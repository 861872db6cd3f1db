import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { filled } from './launcher.ts';

/** A URL that answers 2xx, perhaps with some text; a command that exits with 0; or an open port. */
export type ReadyCheck = string | { url: string; contains?: string } | string[] | Address;

interface Address {
  host: string;
  port: number;
}

const maxRequestMs = 5000;
/** A command may be a client on a JVM, which runs a query. */
const maxCommandMs = 60_000;

interface Surroundings {
  /** For the placeholders in the check. */
  values: Record<string, string>;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  signal?: AbortSignal;
}

/** Checks once. It says why the engine is not ready, or gives `undefined` if it is. */
export function whyNotReady(check: ReadyCheck, around: Surroundings): Promise<string | undefined> {
  if (typeof check === 'string') return askUrl({ url: check }, around);
  if (Array.isArray(check)) return runCommand(check, around);
  return 'url' in check ? askUrl(check, around) : connectTo(check);
}

/** Finds the host and port in `host:port`, a URL or a JDBC URL. */
export function addressIn(endpoint: string): Address | undefined {
  const [, ipv6, name, port] =
    /(?:^|\/\/|@)(?:\[([^\]]+)\]|([\w.-]+)):(\d+)(?![^/]*@)/.exec(endpoint) ?? [];
  const host = ipv6 ?? name;
  return host ? { host, port: Number(port) } : undefined;
}

/** Its words leave out the URL, which tenants are shown and which may hold a secret. */
async function askUrl(
  { url, contains = '' }: { url: string; contains?: string },
  { values }: Surroundings,
) {
  try {
    const signal = AbortSignal.timeout(maxRequestMs);
    const reply = await fetch(filled(url, values), { signal, redirect: 'manual' });
    const text = await reply.text();
    if (!reply.ok) return `The readiness URL answers ${reply.status}.`;
    return text.includes(contains) ? undefined : `The readiness URL does not say ${contains} yet.`;
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return `The readiness URL does not answer (${cause?.code ?? name}).`;
  }
}

async function runCommand(command: string[], { values, ...options }: Surroundings) {
  const [program = '', ...args] = command.map((word) => filled(word, values));
  const limits = { timeout: maxCommandMs, killSignal: 'SIGKILL' } as const;
  try {
    const [code] = await once(
      spawn(program, args, { ...options, ...limits, stdio: 'ignore' }),
      'exit',
    );
    if (code === 0) return undefined;
    return `The readiness command ${code === null ? 'does not end' : `exits with code ${code}`}.`;
  } catch (error) {
    return `The readiness command cannot be run (${(error as NodeJS.ErrnoException).code}).`;
  }
}

async function connectTo(address: Address) {
  const socket = createConnection(address);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(maxRequestMs) });
    return undefined;
  } catch {
    return `Port ${address.port} takes no connection.`;
  } finally {
    socket.destroy();
  }
}
