import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { fromBufferPromise } from 'yauzl';
import { diagnose } from '../../../shared/profiles/diagnosis/diagnose.ts';
import type { Finding } from '../../../shared/profiles/finding.ts';
import { maxPartBytes } from '../../../shared/profiles/limits.ts';
import { readProfile } from '../../../shared/profiles/read-profile.ts';
import { messageOf } from '../../sdk/errors.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration } from '../format.ts';
import { note, show } from '../terminal.ts';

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
    return diagnose(readProfile(isZip ? await profileInBundle(bytes, attempt) : bytes));
  } catch (error) {
    throw new Failure(`${file}: ${messageOf(error)}`);
  }
}

/** A bundle that someone has unpacked and zipped again has its files in a folder. */
async function profileInBundle(bytes: Buffer, wanted: number | undefined): Promise<Buffer> {
  const zip = await fromBufferPromise(bytes);
  const profiles = [];
  for await (const entry of zip.eachEntry()) {
    const digits = /(?:^|\/)profile_attempt_(\d+)\.json$/.exec(entry.fileName)?.[1];
    if (digits) profiles.push({ attempt: Number(digits), entry });
  }
  profiles.sort((a, b) => a.attempt - b.attempt);
  const found = profiles.findLast(({ attempt }) => attempt === (wanted ?? attempt));
  if (!found) throw new Error(`It holds no profile_attempt_${wanted ?? 'N'}.json.`);
  if (profiles.filter(({ attempt }) => attempt === found.attempt).length > 1) {
    throw new Error('It holds the profiles of several jobs. Unpack it, and name one.');
  }
  if (found.entry.uncompressedSize > maxPartBytes) {
    throw new Error(`Its profile expands to more than ${maxPartBytes / 2 ** 20} MiB.`);
  }
  return buffer(await zip.openReadStreamPromise(found.entry));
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
