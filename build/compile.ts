import { execFileSync } from 'node:child_process';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import * as routeShapes from '../clients/sdk/route-shapes.ts';

/**
 * Compiles what the package's entry points reach, file for file.
 *
 * tsc writes only the declarations. The code comes from esbuild, as it does in the tests, since
 * tsc 7.1 renames a key that has its class's name: `{ Bucket: name }` inside `class Bucket`.
 */
export async function compile(outdir: string): Promise<void> {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json', '--outDir', outdir];
  execFileSync(process.execPath, tsc, { stdio: 'inherit' });
  const declarations = (await readdir(outdir, { recursive: true })).filter(isDeclaration);
  await build({
    entryPoints: declarations.map((path) => join('.', path.replace(/\.d\.ts$/, '.ts'))),
    outbase: '.',
    outdir,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    plugins: [keepImports, inlineRouteShapes],
  });
}

const isDeclaration = (path: string) => path.endsWith('.d.ts');

const keepImports: Plugin = {
  name: 'keep-imports',
  setup(compiler) {
    compiler.onResolve({ filter: /./ }, ({ kind, path }) =>
      kind === 'entry-point' ? undefined : { path: path.replace(/\.ts$/, '.js'), external: true },
    );
  },
};

/** Loading the schemas would take most of the time that `sluice run` needs to start. */
export const inlineRouteShapes: Plugin = {
  name: 'inline-route-shapes',
  setup(compiler) {
    const contents = Object.entries(routeShapes)
      .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`)
      .join('\n');
    compiler.onLoad({ filter: /route-shapes\.ts$/ }, () => ({ contents }));
  },
};
