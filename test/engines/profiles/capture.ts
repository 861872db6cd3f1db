// What the scripts in this folder share. Each runs queries with one known fault on a real engine,
// and saves what the engine wrote of them:
//
//   node --import tsx test/engines/profiles/ENGINE.ts [PATTERN]
//
// A case is named SET/FINDING.WHAT, where FINDING is the one that should come first, or `none`. The rules
// were tuned on the set `tuned`. `later` was written after them, and `last` after the changes that
// `later` led to. The set `planted` holds secrets. Healthy cases need a processor that is not busy.
import { spawn } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism, homedir, hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';

const fixtures = join(import.meta.dirname, '../../profiles/real');

/** The cases whose names match the command line's pattern, as `[name, case]`. */
export function chosen(cases) {
  const pattern = new RegExp(process.argv[2] ?? '');
  return Object.entries(cases).filter(([name]) => pattern.test(name));
}

/** Saves an engine's output as it is, but for the names of this machine and its folders. */
export async function save(engine, name, output) {
  const file = join(fixtures, engine, `${name}.gz`);
  const text = output
    .replaceAll(process.cwd(), '/srv/work')
    .replaceAll(homedir(), '/srv/home')
    .replaceAll(`${tmpdir()}/`, '/srv/scratch/')
    .replaceAll(new RegExp(`\\b${hostname()}\\b`, 'g'), 'localhost');
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, gzipSync(text, { level: 9 }));
  console.log(`${engine}/${name}`);
}

/** Does some work while other programs compete for every core. */
export async function withBusyProcessor(work) {
  const spin = () => spawn(process.execPath, ['-e', 'for (;;);'], { stdio: 'ignore' });
  const rivals = Array.from({ length: 4 * availableParallelism() }, spin);
  try {
    return await work();
  } finally {
    for (const rival of rivals) rival.kill();
  }
}

/** Each has a form that occurs nowhere else, so that a search of a bundle can find it. */
export const planted = {
  text: 'Zanzibar Quokka',
  address: 'marigold@wombat-mail.example',
  number: '73914628',
  setting: 'pelican-setting-4471',
  password: 'hunter2-xylophone',
};
