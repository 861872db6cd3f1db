import { once } from 'node:events';
import { type AddressInfo, createConnection, createServer } from 'node:net';
import type { RunningEngine } from '../../sdk/engines/run-engine.ts';
import { hasCode } from '../../sdk/errors.ts';
import { delay, onAbort } from '../../sdk/timing.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { ChildCommand } from '../process/child-command.ts';
import { inheritedStdio } from '../process/descriptors.ts';
import { onEndingSignal } from '../process/signals.ts';

interface EngineRunOptions extends ServerOptions {
  endpoint: string;
  attribute?: string[];
  wait: boolean;
  drainSignal?: NodeJS.Signals;
  grace: number;
}

export async function engineRun(command: string[], options: EngineRunOptions): Promise<void> {
  const attributes = Object.fromEntries((options.attribute ?? []).map(keyAndValue));
  const interrupted = new AbortController();
  const stdio = inheritedStdio();
  const graceMs = options.grace * 1000;
  onEndingSignal(() => interrupted.abort());
  const sluice = await connect(options, 30_000);

  async function serve({ register, signal, draining }: RunningEngine): Promise<void> {
    const port = options.endpoint.includes('{port}') ? String(await freePort()) : undefined;
    const withPort = (text: string) => (port ? text.replaceAll('{port}', port) : text);
    const endpoint = withPort(options.endpoint);
    const address = options.wait ? addressIn(endpoint) : undefined;
    const env = { ...process.env, SLUICE_ENGINE_TOKEN: undefined, ...(port && { PORT: port }) };
    const child = new ChildCommand(command.map(withPort), {
      env,
      stdio,
      stop: 'terminate',
      graceMs,
    });
    onAbort(draining, () => options.drainSignal && child.forward(options.drainSignal));

    let isReady = false;
    const over = new AbortController();
    async function registerThenAwaitStop(): Promise<never> {
      if (address) await untilListening(address, over.signal);
      await register({ endpoint, attributes });
      isReady = true;
      return new Promise((_, reject) => onAbort(over.signal, reject));
    }
    onAbort(signal, (reason) => over.abort(reason));
    try {
      const { code: exitCode } = await Promise.race([child.exit, registerThenAwaitStop()]);
      if (exitCode === 0 && isReady) return;
      const when = isReady ? '' : ` before ${endpoint} was ready`;
      throw new Failure(`${command[0]} exited with code ${exitCode}${when}.`, exitCode || 1);
    } finally {
      over.abort();
      await child.stop(graceMs);
      child.disown();
    }
  }

  await sluice.runEngine({ signal: interrupted.signal }, serve).catch((error) => {
    if (!hasCode(error, 'stopped') && !interrupted.signal.aborted) throw error;
  });
}

function keyAndValue(text: string): [string, string] {
  const [key, ...value] = text.split('=');
  if (key && value.length > 0) return [key, value.join('=')];
  throw new Failure(`--attribute takes key=value, not "${text}".`);
}

interface Address {
  host: string;
  port: number;
}

/** Finds the host and port in `host:port`, a URL or a JDBC URL. */
function addressIn(endpoint: string): Address {
  const [, ipv6, name, port] =
    /(?:^|\/\/|@)(?:\[([^\]]+)\]|([\w.-]+)):(\d+)(?![^/]*@)/.exec(endpoint) ?? [];
  const host = ipv6 ?? name;
  if (host) return { host, port: Number(port) };
  throw new Failure('The endpoint has no host:port to wait for. Add the port, or --no-wait.');
}

async function untilListening(address: Address, signal: AbortSignal): Promise<void> {
  for (;;) {
    const socket = createConnection(address);
    try {
      await once(socket, 'connect', { signal });
      return;
    } catch {
      await delay(50, signal);
    } finally {
      socket.destroy();
    }
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
