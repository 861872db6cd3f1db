import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { BuildOptions } from 'esbuild';
import { workerCallers } from '../../shared/launchers/aws/names.ts';

/**
 * Bundles each folder of `functions/` into `<outDir>/<name>/index.cjs`. It needs a checkout: the
 * package's build calls it with `dist/bundles`, where the installed construct finds the result.
 */
export function bundleFunctions(outDir: string): void {
  // Loaded here, since an installed package has no esbuild and never calls this.
  const require = createRequire(import.meta.url);
  const esbuild: typeof import('esbuild') = require('esbuild');
  const entryPoints = readdirSync(join(projectRoot, 'functions')).flatMap((name) => [
    { in: join(projectRoot, 'functions', name, 'index.ts'), out: `${name}/index` },
    { in: require.resolve('re2js'), out: `${name}/re2js` },
  ]);
  for (const name of workerCallers) {
    entryPoints.push({ in: join(projectRoot, 'shared/aws/invoke.ts'), out: `${name}/invoke` });
  }
  esbuild.buildSync({ ...bundleOptions, entryPoints, outdir: outDir });
}

/** The checkout, or the package's `dist/`. */
export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

export const bundleOptions = {
  bundle: true,
  platform: 'node',
  target: 'node24',
  // It loads a fifth faster than an ES module does.
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  // The AWS SDK's ES modules can be shaken down to the commands in use. Its CommonJS cannot.
  mainFields: ['module', 'main'],
  alias: {
    '@aws-sdk/credential-provider-node': join(projectRoot, 'shared/aws/lambda-credentials.ts'),
    re2js: join(projectRoot, 'shared/aws/lambda-re2js.ts'),
  },
  external: ['./re2js.cjs', './invoke.cjs'],
  // Names stay, so that a stack trace in the log can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  logLevel: 'error',
} satisfies BuildOptions;
