import { buffer } from 'node:stream/consumers';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import * as z from 'zod';
import { type Diagnosis, diagnosisSchema } from '../../../shared/api/finding.ts';
import { parse } from '../../../shared/core/parse.ts';
import { diagnose } from '../../../shared/profiles/diagnosis/diagnose.ts';
import { readProfile } from '../../../shared/profiles/formats/read-profile.ts';
import { maxPartBytes } from '../../../shared/profiles/limits.ts';

const reportSchema = z.object({ attempts: z.array(diagnosisSchema.extend({ attempt: z.int() })) });

/**
 * The diagnosis of one attempt of a bundle, by default its last. A bundle of Sluice's brings its own,
 * which also know of waits and retries. Dremio's has only profiles.
 */
export async function diagnosisInBundle(bytes: Buffer, wanted?: number): Promise<Diagnosis> {
  const zip = await fromBufferPromise(bytes);
  const diagnoses: Entry[] = [];
  const profiles: { attempt: number; entry: Entry }[] = [];
  for await (const entry of zip.eachEntry()) {
    // A bundle that someone has unpacked and zipped again has its files in a folder.
    const name = entry.fileName.split('/').at(-1) ?? '';
    const digits = /^profile_attempt_(\d+)\.json$/.exec(name)?.[1];
    if (digits) profiles.push({ attempt: Number(digits), entry });
    if (name === 'diagnosis.json') diagnoses.push(entry);
  }
  if (
    diagnoses.length > 1 ||
    new Set(profiles.map(({ attempt }) => attempt)).size < profiles.length
  ) {
    throw new Error('It holds the profiles of several jobs. Unpack it, and name one.');
  }
  if (!diagnoses[0]) return diagnose(readProfile(await read(zip, pick(profiles, wanted).entry)));
  const json = await read(zip, diagnoses[0]);
  const { attempts } = parse(reportSchema, JSON.parse(json.toString()));
  const { findings, cannotJudge } = pick(attempts, wanted);
  return { findings, cannotJudge };
}

function pick<Found extends { attempt: number }>(all: Found[], wanted: number | undefined): Found {
  const inOrder = all.toSorted((a, b) => a.attempt - b.attempt);
  const found = inOrder.findLast(({ attempt }) => attempt === (wanted ?? attempt));
  if (!found) throw new Error(`It holds no profile_attempt_${wanted ?? 'N'}.json.`);
  return found;
}

async function read(zip: ZipFile, entry: Entry): Promise<Buffer> {
  if (entry.uncompressedSize > maxPartBytes) {
    throw new Error(`${entry.fileName} expands to more than ${maxPartBytes / 2 ** 20} MiB.`);
  }
  return buffer(await zip.openReadStreamPromise(entry));
}
