import { copyFile, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { inlineRouteShapes } from '../../build/compile.ts';

/** Makes a folder that lasts for a run of the tests, and compiles the `sluice` command into it. */
export async function setup({ provide }) {
  const built = await mkdtemp(join(tmpdir(), 'sluice-run-'));
  await symlink(resolve('node_modules'), join(built, 'node_modules'));
  await copyFile('package.json', join(built, 'package.json'));
  await build({
    entryPoints: ['clients/cli/main.ts', 'clients/cli/actions/profile-server.ts'],
    entryNames: '[name]',
    platform: 'node',
    plugins: [inlineRouteShapes],
    outdir: built,
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
  });
  provide('runFolder', built);
  provide('sluiceCommand', join(built, 'main.js'));
  return () => rm(built, { recursive: true, force: true });
}
