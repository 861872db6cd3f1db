import { readFile } from 'node:fs/promises';
import type { Diagnosis, Finding } from '../../../shared/api/finding.ts';
import { settingOf } from '../../../shared/jobs/held-by.ts';
import { diagnose } from '../../../shared/profiles/diagnosis/diagnose.ts';
import { readProfile } from '../../../shared/profiles/formats/read-profile.ts';
import { messageOf } from '../../sdk/errors.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration } from '../format.ts';
import { show } from '../terminal.ts';
import { diagnosisInBundle } from './bundle-findings.ts';

type DiagnoseOptions = ServerOptions & { job?: string; attempt?: number };

export async function diagnoseCommand(file: string | undefined, options: DiagnoseOptions) {
  const { job } = options;
  if (file && !job) show(options, await ofFile(file, options), describe);
  else if (job && !file) show(options, await ofJob(job, options), describe);
  else throw new Failure('Give either a file or --job.');
}

async function ofJob(jobId: string, options: DiagnoseOptions) {
  const { api } = await connect(options);
  const attempt = options.attempt ?? (await api.getJob({ jobId })).attempts.at(-1)?.attempt ?? 0;
  return api.getDiagnosis({ jobId, attempt });
}

async function ofFile(file: string, { attempt }: DiagnoseOptions): Promise<Diagnosis> {
  try {
    const bytes = await readFile(file);
    const isZip = bytes.toString('latin1', 0, 2) === 'PK';
    return isZip ? await diagnosisInBundle(bytes, attempt) : diagnose(readProfile(bytes));
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = isMissing ? 'There is no such file. For a job, use --job.' : messageOf(error);
    throw new Failure(`${file}: ${cause}`);
  }
}

function describe({ findings, cannotJudge }: Diagnosis): string[] {
  const paragraphs = [...findings.map(describeFinding), ...(cannotJudge ? [[cannotJudge]] : [])];
  if (paragraphs.length === 0)
    return ['No findings: it shows none of the faults that Sluice looks for.'];
  return paragraphs.flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

function describeFinding(finding: Finding, index: number) {
  const { kind, timeLostMs, summary, advice, node, heldBy } = finding;
  const setting = settingOf(heldBy);
  return [
    `${index + 1}. ${kind}: about ${duration(timeLostMs)} lost${node ? `, on ${node}` : ''}`,
    `   ${summary}${setting ? ` That is ${setting}.` : ''}`,
    `   Try: ${advice}`,
  ];
}
