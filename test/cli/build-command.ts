import { copyFile, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { inlineRouteShapes } from '../../infra/build/compile.ts';

/** Compiles the `sluice` command once for a run of the tests, since they start it many times. */
export async function setup({ provide }) {
  const built = await mkdtemp(join(tmpdir(), 'sluice-cli-'));
  await symlink(resolve('node_modules'), join(built, 'node_modules'));
  await copyFile('package.json', join(built, 'package.json'));
  await build({
    entryPoints: ['clients/cli/main.ts'],
    platform: 'node',
    plugins: [inlineRouteShapes],
    outdir: built,
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
  });
  provide('sluiceCommand', join(built, 'main.js'));
  return () => rm(built, { recursive: true, force: true });
}
