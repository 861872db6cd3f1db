import { basename } from 'node:path';
import { hasCode, messageOf, NotAdmittedError, UnavailableError } from '../../sdk/errors.ts';
import type { Ending, Lease } from '../../sdk/leases/lease.ts';
import { onAbort } from '../../sdk/timing.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure, runExitCodes } from '../failure.ts';
import { sentence } from '../format.ts';
import {
  commandName,
  endingSignals,
  otherSignals,
  ProcessGroup,
  signalExitCode,
} from '../process-group.ts';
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
  const waiting = new AbortController();
  let group: ProcessGroup | undefined;
  let interruptedBy: NodeJS.Signals | undefined;
  for (const signal of endingSignals) {
    process.on(signal, () => {
      interruptedBy = signal;
      if (group) group.signal(signal);
      else waiting.abort(new Failure(`Stopped waiting, on ${signal}.`, signalExitCode(signal)));
    });
  }

  const lease = await admit(command, options, waiting.signal);
  let ending: Ending = {};
  try {
    lease.signal.throwIfAborted();
    // At least 40% of the lease's life is left at any time, so an orphan ends before the slot frees.
    const orphanSeconds = Math.floor(Math.min(maxGraceMs / 1000, options.ttl * 0.3));
    group = new ProcessGroup(command, environment(lease), orphanSeconds);
    const exitCode = await supervise(group, lease, options);
    if (interruptedBy) await group.end(leftoverGraceMs);
    process.exitCode = exitCode;
    ending = exitCode === 0 ? { outcome: 'completed' } : { error: `Exit code ${exitCode}.` };
  } catch (error) {
    ending = { error };
    throw error;
  } finally {
    group?.disown();
    await lease.release({ outcome: interruptedBy ? 'canceled' : 'failed', ...ending });
  }
}

async function admit(command: string[], options: RunOptions, signal: AbortSignal): Promise<Lease> {
  const status = new StatusLine();
  try {
    const sluice = await connect(options, options.retryFor * 1000);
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
      signal,
      onQueued({ queue, position, reason }) {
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

/** Waits for the command's exit code. If the lease is lost first, it ends the group and fails. */
async function supervise(group: ProcessGroup, lease: Lease, options: RunOptions): Promise<number> {
  for (const signal of otherSignals) process.on(signal, () => group.signal(signal));
  // A suspended process renews nothing, so its command is suspended too, and resumes only in time.
  process.on('SIGTSTP', () => {
    group.signal('SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  });
  process.on('SIGCONT', () => {
    const needsNoSlot = options.continueIfLost || !lease.leaseId;
    if (needsNoSlot || lease.expiresInMs() > 0) group.signal('SIGCONT');
  });

  let ended: Promise<void> | undefined;
  const stopListening = onAbort(lease.signal, () => {
    ended = group.end(Math.min(maxGraceMs, lease.expiresInMs() * 0.8));
  });
  const exitCode = await group.exitCode.finally(stopListening);
  if (!ended) return exitCode;
  await ended;
  throw new Failure(
    `${messageOf(lease.signal.reason)} The command was stopped.`,
    runExitCodes.lost,
  );
}

function environment(lease: Lease): NodeJS.ProcessEnv {
  return {
    ...process.env,
    SLUICE_JOB_ID: lease.jobId,
    SLUICE_ATTEMPT: String(lease.attempt),
    SLUICE_QUEUE: lease.queue,
    SLUICE_MEMORY_LIMIT_BYTES: lease.memoryLimitBytes?.toString(),
  };
}
