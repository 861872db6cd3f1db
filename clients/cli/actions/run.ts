import { basename } from 'node:path';
import { isatty } from 'node:tty';
import { hasCode, messageOf, NotAdmittedError, UnavailableError } from '../../sdk/errors.ts';
import { timeToStopMs } from '../../sdk/leases/holder.ts';
import type { Ending, Lease } from '../../sdk/leases/lease.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import { onAbort } from '../../sdk/timing.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure, runExitCodes } from '../failure.ts';
import { sentence } from '../format.ts';
import { enclosingLeaseIds, slotsHeldAround } from '../nested-run.ts';
import { ChildCommand, commandName } from '../process/child-command.ts';
import { inheritedStdio } from '../process/descriptors.ts';
import { exitBy, onEndingSignal, signalExitCode } from '../process/signals.ts';
import { machineTime } from '../process/watchdog.ts';
import { note, StatusLine } from '../terminal.ts';
import { type RoutingOptions, routingFields } from './routing.ts';

interface RunOptions extends ServerOptions, RoutingOptions {
  timeout?: number;
  ttl: number;
  jobId?: string;
  attempt?: number;
  externalId?: string;
  continueIfLost?: boolean;
  runIfUnavailable?: boolean;
  retryFor: number;
  quiet?: boolean;
}

const maxGraceMs = 10_000;
/** For what a command leaves behind when a signal ends it. The slot stays taken meanwhile. */
const leftoverGraceMs = 500;

export async function run(command: string[], options: RunOptions): Promise<void> {
  const stdio = inheritedStdio();
  const waiting = new AbortController();
  let child: ChildCommand | undefined;
  let wasSignalled = false;
  onEndingSignal((signal) => {
    wasSignalled = true;
    if (child) return child.forward(signal);
    exitBy(signal);
    waiting.abort(new Failure(`Stopped waiting, on ${signal}.`, signalExitCode(signal)));
  });

  const onRenewed = () => child?.setDeadline(deadlineOf(lease, options));
  const lease: Lease = await admit(command, options, waiting, onRenewed);
  let ending: Ending = {};
  try {
    lease.signal.throwIfAborted();
    child = new ChildCommand(command, {
      ...deadlineOf(lease, options),
      env: environment(lease),
      stdio,
      sharesTerminal: isatty(0),
      stop: 'interrupt',
      graceMs: maxGraceMs,
    });
    if (!isatty(0)) suspendTogether(child, lease);
    const { code, signal } = await supervise(child, lease);
    if (wasSignalled) await child.stop(leftoverGraceMs);
    if (signal) exitBy(signal);
    process.exitCode = code;
    ending = code === 0 ? { outcome: 'completed' } : { error: `Exit code ${code}.` };
  } catch (error) {
    ending = { error };
    throw error;
  } finally {
    child?.disown();
    await lease.release({ outcome: wasSignalled ? 'canceled' : 'failed', ...ending });
  }
}

async function admit(
  command: string[],
  options: RunOptions,
  waiting: AbortController,
  onRenewed: () => void,
): Promise<Lease> {
  const status = new StatusLine();
  try {
    const sluice = await connect(options, options.retryFor * 1000);
    let hasQueued = false;
    const lease = await sluice.acquireLease({
      ...routingFields(options),
      jobId: options.jobId,
      attempt: options.attempt,
      externalId: options.externalId,
      // The arguments may hold passwords, so they are not recorded.
      metadata: { command: basename(commandName(command[0] ?? '')) },
      ttlSeconds: options.ttl,
      queueTimeoutSeconds: options.timeout,
      whenLost: options.continueIfLost ? 'continue' : 'abort',
      whenUnavailable: options.runIfUnavailable ? 'run' : 'fail',
      signal: waiting.signal,
      onRenewed,
      onQueued({ queue, slots, position, reason }) {
        // It only explains a wait, so its own failure is no reason to give up.
        if (!hasQueued) explainNesting(sluice, { queue, slots }, waiting).catch(() => {});
        hasQueued = true;
        if (!options.quiet)
          status.update(`Waiting in ${queue}, place ${position}. ${sentence(reason)}`);
      },
      onLost({ code, message }) {
        if (options.continueIfLost && code === 'lease-expired') note(`${message} Running on.`);
      },
    });
    status.clear();
    if (!lease.leaseId) note('Sluice cannot be reached. Running with no slot.');
    return lease;
  } catch (error) {
    status.clear();
    throw error instanceof Failure ? error : refusal(error, options);
  }
}

async function explainNesting(
  sluice: Sluice,
  { queue, slots }: { queue: string; slots: number },
  waiting: AbortController,
): Promise<void> {
  const held = await slotsHeldAround(sluice, { queue, slots });
  const cause = `This run is inside another \`sluice run\`, which holds`;
  const remedy = 'Take one of the two away, or give them separate queues.';
  if (held === 'some')
    note(
      `${cause} a slot that ${queue} needs. If every holder waits like this, none will end. ${remedy}`,
    );
  if (held === 'all') {
    const message = `${cause} all that ${queue} allows, so it would wait for ever. ${remedy}`;
    waiting.abort(new Failure(message, runExitCodes.wrongRequest));
  }
}

function refusal(error: unknown, { jobId, attempt = 0 }: RunOptions): Failure {
  const isRefusal =
    error instanceof NotAdmittedError ||
    error instanceof UnavailableError ||
    hasCode(error, 'holder-conflict');
  if (!isRefusal) return new Failure(messageOf(error), runExitCodes.wrongRequest);
  const next = jobId && error.status === 410 ? ` That is --attempt ${attempt + 1}.` : '';
  // An attempt that has run is never admitted again, so a scheduler should not retry it.
  const code = error.code === 'released' ? runExitCodes.wrongRequest : runExitCodes.notAdmitted;
  return new Failure(`Not admitted. ${error.message}${next}`, code);
}

/** Waits for the command to exit. If the lease is lost first, it stops the command and fails. */
async function supervise(child: ChildCommand, lease: Lease): ChildCommand['exit'] {
  let stopped: Promise<void> | undefined;
  const stopListening = onAbort(lease.signal, () => {
    const graceMs = Math.min(maxGraceMs, lease.expiresInMs() * 0.8);
    const goneAt = machineTime() + graceMs;
    child.setDeadline({ stopAt: goneAt, goneAt });
    stopped = child.stop(graceMs);
  });
  try {
    const exit = await child.exit;
    if (!lease.signal.aborted) return exit;
  } finally {
    stopListening();
  }
  await stopped;
  throw new Failure(
    `${messageOf(lease.signal.reason)} The command was stopped.`,
    runExitCodes.lost,
  );
}

/** When the watchdog steps in: just after this process would have, had it not been suspended. */
function deadlineOf(lease: Lease, options: RunOptions) {
  if (options.continueIfLost || !lease.leaseId) return {};
  const expiresAt = machineTime() + lease.expiresInMs();
  const marginMs = timeToStopMs(lease.expiresInMs());
  return { stopAt: expiresAt - marginMs * 0.8, goneAt: expiresAt - marginMs * 0.2 };
}

/** Ctrl-Z does not reach a command that has a session of its own. */
function suspendTogether(child: ChildCommand, lease: Lease): void {
  process.on('SIGTSTP', () => {
    child.forward('SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  });
  process.on('SIGCONT', () => lease.signal.aborted || child.forward('SIGCONT'));
}

function environment(lease: Lease): NodeJS.ProcessEnv {
  return {
    ...process.env,
    SLUICE_JOB_ID: lease.jobId,
    SLUICE_ATTEMPT: String(lease.attempt),
    SLUICE_QUEUE: lease.queue,
    SLUICE_LEASE_IDS: [...enclosingLeaseIds, lease.leaseId].join(' '),
    SLUICE_MEMORY_LIMIT_BYTES: lease.memoryLimitBytes?.toString(),
  };
}
