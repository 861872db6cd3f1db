import { statSync } from 'node:fs';
import type { Redaction } from '../../../shared/config/bundle-settings.ts';
import type { TransferOptions } from '../../sdk/node/presigned.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { size } from '../format.ts';
import { signalExitCode } from '../process/signals.ts';
import { printDocument, StatusLine, show } from '../terminal.ts';

type UploadOptions = ServerOptions &
  Pick<Input<'putFullProfile'>, 'format' | 'sequence' | 'final' | 'user'> & {
    attempt?: number;
    part?: 'full' | 'planning' | 'tail';
    executor?: string;
  };

/** A transfer that is over by then shows no progress. */
const quietMs = 500;

export async function uploadProfile(jobId: string, file: string, options: UploadOptions) {
  const sluice = await connect(options);
  const { attempt, executor, format, sequence, final, user } = options;
  const part = executor ? { part: 'executor' as const, nodeId: executor } : { part: options.part };
  const upload = { jobId, attempt, file, format, sequence, final, user, ...part };
  const stored = await withProgress('Uploading', (progress) =>
    sluice.uploadProfile({ ...upload, ...progress }),
  );
  show(options, stored, ({ current, credentialsMasked }) => [
    current ? `Stored for job ${jobId}.` : 'Not used: a later report of this part is stored.',
    ...(credentialsMasked > 0 ? [`Credentials masked: ${credentialsMasked}.`] : []),
  ]);
}

export async function printProfile(jobId: string, options: ServerOptions & { attempt?: number }) {
  const sluice = await connect(options);
  const attempt = options.attempt ?? (await sluice.api.getJob({ jobId })).attempts.at(-1)?.attempt;
  printDocument(await sluice.readProfile({ jobId, attempt }));
}

export async function saveBundle(
  jobId: string,
  options: ServerOptions & { output?: string; redaction?: Redaction },
): Promise<void> {
  const sluice = await connect(options);
  const { output = '.', redaction } = options;
  if (output === '-')
    throw new Failure('A bundle is saved to a file or a folder. Name one with -o.');
  const isFolder =
    /[/\\]$/.test(output) || statSync(output, { throwIfNoEntry: false })?.isDirectory();
  const request = { jobId, redaction, ...(isFolder ? { folder: output } : { file: output }) };
  const saved = await withProgress('Fetching the bundle', (progress) =>
    sluice.saveBundle({ ...request, ...progress }),
  );
  show(options, saved, () => [
    `Saved ${saved.path} (${size(saved.sizeBytes)}, with ${saved.redaction} hidden).`,
  ]);
}

/** Ctrl-C aborts the transfer and not the process, so that no half of a file stays behind. */
async function withProgress<T>(doing: string, work: (options: TransferOptions) => Promise<T>) {
  const status = new StatusLine();
  const interrupted = new AbortController();
  process.once('SIGINT', () =>
    interrupted.abort(new Failure('Stopped.', signalExitCode('SIGINT'))),
  );
  let progress = `${doing}…`;
  const timer = setInterval(() => status.update(progress), quietMs);
  try {
    return await work({
      signal: interrupted.signal,
      onProgress(doneBytes, totalBytes) {
        progress = `${doing}: ${size(doneBytes)} of ${size(totalBytes)}`;
      },
    });
  } finally {
    clearInterval(timer);
    status.clear();
  }
}
