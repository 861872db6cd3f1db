// What real engines wrote, as the scripts in test/engines/profiles saved it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { diagnose } from '../../shared/profiles/diagnosis/diagnose.ts';
import { readProfile } from '../../shared/profiles/formats/read-profile.ts';

const folder = join(import.meta.dirname, 'real');

/** Such as `trino/tuned/skew.join.json`. */
export const realNames = (pattern) =>
  readdirSync(folder, { recursive: true })
    .flatMap((path) => /^(.*)\.gz$/.exec(path.replaceAll('\\', '/'))?.[1] ?? [])
    .filter((name) => pattern.test(name))
    .sort();

export const realText = (name) => gunzipSync(readFileSync(join(folder, `${name}.gz`))).toString();
export const realJson = (name) => JSON.parse(realText(name));

/** These take a file's text, or its JSON. */
export const queryIn = (file) =>
  readProfile(Buffer.from(typeof file === 'string' ? file : JSON.stringify(file)));
export const diagnosisOf = (file) => diagnose(queryIn(file));
