import { readFile } from 'node:fs/promises';
import type { Finding } from '../../../shared/api/finding.ts';
import { diagnose } from '../../../shared/profiles/diagnosis/diagnose.ts';
import { readProfile } from '../../../shared/profiles/formats/read-profile.ts';
import { messageOf } from '../../sdk/errors.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration } from '../format.ts';
import { note, show } from '../terminal.ts';
import { findingsInBundle } from './bundle-findings.ts';

type DiagnoseOptions = ServerOptions & { job?: string; attempt?: number };

export async function diagnoseCommand(file: string | undefined, options: DiagnoseOptions) {
  const { job } = options;
  if (file && !job) show(options, { findings: await ofFile(file, options) }, describe);
  else if (job && !file) show(options, await ofJob(job, options), describe);
  else throw new Failure('Give either a file or --job.');
}

async function ofJob(jobId: string, options: DiagnoseOptions) {
  const { api } = await connect(options);
  const attempt = options.attempt ?? (await api.getJob({ jobId })).attempts.at(-1)?.attempt ?? 0;
  const diagnosis = await api.getDiagnosis({ jobId, attempt });
  if (!diagnosis.hasProfile) {
    note('Its engine has sent no profile, so nothing is known of how it ran.');
  }
  return diagnosis;
}

async function ofFile(file: string, { attempt }: DiagnoseOptions): Promise<Finding[]> {
  try {
    const bytes = await readFile(file);
    const isZip = bytes.toString('latin1', 0, 2) === 'PK';
    return isZip ? await findingsInBundle(bytes, attempt) : diagnose(readProfile(bytes));
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = isMissing ? 'There is no such file. For a job, use --job.' : messageOf(error);
    throw new Failure(`${file}: ${cause}`);
  }
}

function describe({ findings }: { findings: Finding[] }): string[] {
  if (findings.length === 0) return ['No findings: nothing in it lost notable time.'];
  return findings.flatMap(({ kind, timeLostMs, summary, advice, node }, index) => [
    ...(index > 0 ? [''] : []),
    `${index + 1}. ${kind}: about ${duration(timeLostMs)} lost${node ? `, on ${node}` : ''}`,
    `   ${summary}`,
    `   Try: ${advice}`,
  ]);
}
