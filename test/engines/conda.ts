import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const cache = process.env.SLUICE_TEST_CACHE ?? join(homedir(), '.cache/sluice-test');

/** The folder of one conda-forge package, without what it depends on. */
export const condaPackage = (name, version) =>
  installOnce(`${name}-${version}`, async () => {
    const found = await micromamba('search', '--json', name);
    const build = JSON.parse(found).result.pkgs.find((each) => each.version === version);
    if (!build) throw new Error(`conda-forge has no ${name} ${version}.`);
    return [build.url];
  });

/** The folder of an environment with these conda-forge packages, and all that they depend on. */
export const condaEnvironment = (name, packages) => installOnce(name, async () => packages);

/**
 * Each install goes to a folder of its own, and a link to it is made last. So an install that was
 * cut short is never used, and of two at once the first to finish is kept.
 */
async function installOnce(name, packages) {
  const link = join(cache, name);
  if (existsSync(link)) return link;
  await mkdir(cache, { recursive: true });
  const attempt = await mkdtemp(`${link}.`);
  try {
    await micromamba('create', '--yes', '--prefix', join(attempt, 'env'), ...(await packages()));
    await symlink(join(attempt, 'env'), link);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
  return link;
}

async function micromamba(...words) {
  const run = promisify(execFile);
  return (await run('micromamba', [...words, '-c', 'conda-forge'], { maxBuffer: 2 ** 26 })).stdout;
}
