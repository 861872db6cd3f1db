import { finished } from 'node:stream/promises';
import { filled } from '../../../shared/launchers/launcher.ts';
import { freePort } from '../../../shared/launchers/local/free-port.ts';
import { outputTail } from '../../../shared/launchers/local/output-tail.ts';
import { addressIn, type ReadyCheck, whyNotReady } from '../../../shared/launchers/readiness.ts';
import type { RunningEngine } from '../../sdk/engines/run-engine.ts';
import { hasCode, messageOf } from '../../sdk/errors.ts';
import { delay, now, onAbort } from '../../sdk/timing.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration } from '../format.ts';
import { ChildCommand, commandName } from '../process/child-command.ts';
import { inheritedStdio } from '../process/descriptors.ts';
import { onEndingSignal } from '../process/signals.ts';
import { note } from '../terminal.ts';

interface EngineRunOptions extends ServerOptions {
  endpoint: string;
  attribute?: string[];
  ready?: string;
  readyContains?: string;
  readyCommand?: string;
  wait: boolean;
  drainSignal?: NodeJS.Signals;
  grace: number;
}

/** Leaves room in a report of 2,000 characters for how the command ended. */
const maxOutputReported = 1500;
const lastOutputMs = 200;

export async function engineRun(command: string[], options: EngineRunOptions): Promise<void> {
  const attributes = Object.fromEntries((options.attribute ?? []).map(keyAndValue));
  const interrupted = new AbortController();
  const [stdin = 'ignore', , , ...more] = inheritedStdio();
  const graceMs = options.grace * 1000;
  const name = commandName(command[0] ?? '');
  onEndingSignal(() => interrupted.abort());
  const sluice = await connect(options, 30_000);

  async function serve({ register, signal, draining }: RunningEngine): Promise<void> {
    const port = options.endpoint.includes('{port}') ? String(await freePort()) : undefined;
    const values: Record<string, string> = port ? { port } : {};
    const endpoint = filled(options.endpoint, values);
    const check = readyCheck(options, endpoint);
    const env = { ...process.env, SLUICE_ENGINE_TOKEN: undefined, ...(port && { PORT: port }) };
    const child = new ChildCommand(
      command.map((word) => filled(word, values)),
      { env, stdio: [stdin, 'pipe', 'pipe', ...more], stop: 'terminate', graceMs },
    );
    const lastOutput = passOnOutput(child);
    const startedAt = now();
    note(`Started ${name}.`);
    onAbort(draining, () => {
      note('Draining: it gets no new sessions, and stops after its last.');
      if (options.drainSignal) child.forward(options.drainSignal);
    });

    let isReady = false;
    const over = new AbortController();
    async function registerThenAwaitStop(): Promise<never> {
      if (check)
        await untilReady(
          () => whyNotReady(check, { values, env, signal: over.signal }),
          over.signal,
        );
      await register({ endpoint, attributes });
      isReady = true;
      note(`Ready after ${duration(now() - startedAt)}, and registered.`);
      return new Promise((_, reject) => onAbort(over.signal, reject));
    }
    onAbort(signal, (reason) => {
      note(
        `Stopping ${name}. ${interrupted.signal.aborted ? 'A signal asked for it.' : messageOf(reason)}`,
      );
      over.abort(reason);
    });
    try {
      const { code: exitCode } = await Promise.race([child.exit, registerThenAwaitStop()]);
      if (exitCode === 0 && isReady) return;
      const when = isReady ? '' : ` before ${endpoint} was ready`;
      const cause = await lastOutput();
      throw new Failure(`${name} exited with code ${exitCode}${when}.`, exitCode || 1, { cause });
    } finally {
      over.abort();
      await child.stop(graceMs);
      child.disown();
      await lastOutput();
      for (const pipe of child.pipes) pipe?.destroy();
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

function readyCheck(options: EngineRunOptions, endpoint: string): ReadyCheck | undefined {
  const { ready: url, readyContains: contains, readyCommand } = options;
  if (url && !/^https?:\/\//.test(url)) throw new Failure('--ready takes an http or https URL.');
  if (url) return { url, contains };
  if (contains) throw new Failure('--ready-contains needs --ready.');
  if (readyCommand) return ['sh', '-c', readyCommand];
  if (!options.wait) return undefined;
  const address = addressIn(endpoint);
  if (!address) {
    throw new Failure(
      'The endpoint has no host:port to wait for. Add the port, --ready, --ready-command or --no-wait.',
    );
  }
  note(
    'An open port will count as ready. If the engine needs longer, use --ready or --ready-command.',
  );
  return address;
}

async function untilReady(check: () => Promise<string | undefined>, signal: AbortSignal) {
  const since = now();
  let said: string | undefined;
  for (let why = await check(); why; why = await check()) {
    signal.throwIfAborted();
    if (why !== said) note(`Waiting. ${why}`);
    said = why;
    await delay(Math.min(Math.max(50, (now() - since) / 20), 1000), signal);
  }
}

/** The result waits a moment for a command's last words, and gives the lines that end its output. */
function passOnOutput({ pipes: [output, errors] }: ChildCommand): () => Promise<string> {
  // A reader that has gone must not hold the engine up, so nothing is piped.
  output?.on('data', (chunk) => process.stdout.write(chunk));
  errors?.on('data', (chunk) => process.stderr.write(chunk));
  const pipes = [output, errors].filter((pipe) => pipe !== null);
  const tail = outputTail(...pipes);
  const ended = Promise.allSettled(pipes.map((pipe) => finished(pipe)));
  return async () => {
    await Promise.race([ended, delay(lastOutputMs)]);
    const text = tail().trimEnd();
    return text.length > maxOutputReported
      ? text.slice(-maxOutputReported).replace(/^.*\n?/, '')
      : text;
  };
}
