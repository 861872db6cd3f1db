import { existsSync } from 'node:fs';
import * as z from 'zod';
import { byEngineType, endpointSchema, readyUrlSchema, warmListSchema } from '../definitions.ts';
import {
  filled,
  type Launch,
  type Launcher,
  LaunchRefused,
  maxStartMs,
  type Sighting,
} from '../launcher.ts';
import { addressIn, whyNotReady } from '../readiness.ts';
import { type EngineProcess, startProcess } from './engine-process.ts';
import { freePort } from './free-port.ts';

/** YAML reads `8080` and `true` as other than text. */
const word = z.union(
  [z.string(), z.number().transform(String), z.boolean().transform(String)],
  "must be text. In YAML, put quotes around '{port}'",
);
const commandSchema = z.array(word, 'must be a list of words, like [node, engine.js]').min(1);

const definitionSchema = z
  .strictObject({
    command: commandSchema,
    endpoint: endpointSchema.default('127.0.0.1:{port}'),
    ready: z
      .union(
        [readyUrlSchema, commandSchema],
        'must be a URL, { url, contains }, or a command as a list of words',
      )
      .optional(),
    env: z.record(z.string(), word).default({}),
    cwd: z.string().optional(),
    graceSeconds: z.int().min(0).max(600).default(10),
    warm: warmListSchema,
  })
  .refine(({ ready, endpoint }) => ready || addressIn(filled(endpoint, { port: '1' })), {
    path: ['ready'],
    message: 'is needed, since the endpoint has no host:port to wait for',
  });

export const commandLaunchersSchema = byEngineType(definitionSchema);

export type CommandLaunchers = z.input<typeof commandLaunchersSchema>;
type Definition = z.output<typeof definitionSchema>;

interface Run extends EngineProcess {
  engineId: string;
  port: string;
  env: NodeJS.ProcessEnv;
  /** Aborts when it has ended, which cuts a readiness command short. */
  signal: AbortSignal;
  /** How it ended, once it has. */
  reason?: string;
}

/** Longer than a repeat of its start, or a look at its output, can come after an engine's end. */
const keepEndedMs = 4 * maxStartMs;

/** Runs each engine as a process on this machine, which lives no longer than this one. */
export class CommandLauncher implements Launcher {
  readonly #definition: Definition;
  readonly #onExit: (engineId: string) => void;
  /** Handles by engine. An engine is claimed here before anything is spawned. */
  readonly #starts = new Map<string, Promise<string>>();
  readonly #runs = new Map<string, Run>();
  #isClosed = false;

  constructor(definition: Definition, onExit: (engineId: string) => void) {
    this.#definition = definition;
    this.#onExit = onExit;
  }

  start(launch: Launch): Promise<string> {
    const { engineId } = launch;
    const started =
      this.#starts.get(engineId) ??
      this.#spawn(launch).catch((error: Error) => {
        this.#starts.delete(engineId);
        throw new LaunchRefused(`The command could not be started: ${error.message}`);
      });
    this.#starts.set(engineId, started);
    return started;
  }

  async inspect(handle: string): Promise<Sighting> {
    const run = this.#runs.get(handle);
    if (!run) return ofAnotherServer(handle);
    const { ready, cwd } = this.#definition;
    const values = { port: run.port };
    const endpoint = filled(this.#definition.endpoint, values);
    const check = run.reason ? undefined : (ready ?? addressIn(endpoint));
    const waitingFor =
      check && (await whyNotReady(check, { values, env: run.env, cwd, signal: run.signal }));
    if (run.reason) return { state: 'ended', reason: run.reason };
    if (waitingFor) return { state: 'starting', waitingFor };
    return { state: 'ready', endpoint, attributes: { pid: String(run.pid) } };
  }

  async output(handle: string): Promise<string> {
    return this.#runs.get(handle)?.output() ?? '';
  }

  async stop(handle: string): Promise<void> {
    await this.#runs.get(handle)?.stop();
  }

  async list() {
    const running = [...this.#runs].filter(([, { reason }]) => !reason);
    return running.map(([handle, { engineId }]) => ({ engineId, handle }));
  }

  /** Stops every engine, and starts no more. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#starts.values());
    await Promise.all([...this.#runs.values()].map((run) => run.stop()));
  }

  async #spawn({ engineId, env: told }: Launch): Promise<string> {
    if (this.#isClosed) throw new Error('Sluice is stopping.');
    const { command, cwd, graceSeconds } = this.#definition;
    // Node would report this as a missing /bin/sh.
    if (cwd && !existsSync(cwd)) throw new Error('The folder in its `cwd` does not exist.');
    const port = await this.#unusedPort();
    // The server's own variables hold the secret that signs an admin's token.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('SLUICE_'));
    const own = Object.entries(this.#definition.env).map(([name, text]) => [
      name,
      filled(text, { port }),
    ]);
    const env = { ...Object.fromEntries([...inherited, ['PORT', port], ...own]), ...told };
    const words = command.map((text) => filled(text, { port }));
    const over = new AbortController();
    const run: Run = {
      signal: over.signal,
      ...(await startProcess(words, { env, cwd, graceSeconds })),
      engineId,
      port,
      env,
    };
    const handle = `${process.pid} ${run.pid} ${engineId}`;
    this.#runs.set(handle, run);
    void run.ended.then((reason) => {
      run.reason = this.#isClosed ? stoppedWithServer : reason;
      over.abort();
      this.#onExit(engineId);
      const forget = () => this.#runs.delete(handle) && this.#starts.delete(engineId);
      setTimeout(forget, keepEndedMs).unref();
    });
    return handle;
  }

  /** An engine may take a while to open the port that it was given, and until then that looks free. */
  async #unusedPort(): Promise<string> {
    const port = String(await freePort());
    const isGiven = [...this.#runs.values()].some((run) => run.port === port && !run.reason);
    return isGiven ? this.#unusedPort() : port;
  }
}

const stoppedWithServer = 'It stopped with the server that had started it.';

/**
 * An engine of an earlier run of the server, or of another server that shares the table. After a restart
 * its ids may be another process's or a thread's, so it is sought as the process group that it leads.
 */
function ofAnotherServer(handle: string): Sighting {
  const [server = 0, engine = 0] = handle.split(' ').map(Number);
  return server !== process.pid && isRunning(server) && isRunning(-engine)
    ? { state: 'starting', waitingFor: 'Another server runs it.' }
    : { state: 'ended', reason: stoppedWithServer };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
