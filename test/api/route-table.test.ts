import { build } from 'esbuild';
import { expect, it } from 'vitest';

it('keeps the route table free of I/O, so that a browser can load it', async () => {
  const { metafile } = await build({
    entryPoints: ['shared/api/routes.ts'],
    bundle: true,
    packages: 'external',
    metafile: true,
    write: false,
  });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  const packages = imports.filter(({ external }) => external).map(({ path }) => path);
  expect(new Set(packages)).toEqual(new Set(['zod', 're2js']));
});
