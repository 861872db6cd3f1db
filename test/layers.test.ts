import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';

const areas = [
  'core',
  'platform',
  'aws',
  'config',
  'jobs',
  'routing',
  'admission',
  'pools',
  'profiles',
  'bundles',
];

/** What each folder may import besides itself, as docs/architecture.md says. */
const allowed = {
  ...Object.fromEntries(
    areas.map((area, i) => [`shared/${area}/`, areas.slice(0, i).map((a) => `shared/${a}/`)]),
  ),
  'shared/api/': areas.map((area) => `shared/${area}/`),
  'shared/http/': ['shared/api/', 'shared/core/'],
  'functions/': ['shared/'],
  'infra/cdk/': ['shared/', 'functions/'],
  'infra/local/': ['shared/', 'functions/', 'clients/console/', 'clients/sdk/'],
  'infra/build/': ['shared/', 'infra/', 'clients/'],
  'clients/sdk/': ['shared/'],
  'clients/what-if/': ['shared/', 'clients/sdk/'],
  'clients/console/': ['shared/', 'clients/sdk/'],
  'clients/cli/': ['shared/', 'clients/', 'infra/local/'],
};

const files = ['shared', 'functions', 'infra', 'clients']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((file) => join(root, file)))
  .filter((file) => /\.tsx?$/.test(file));

function importsOf(file) {
  const statements =
    /^(?:import|export) (type )?(?:[^;']*from )?'([^']+)';|\bimport\('([^']+)'\)/gm;
  return [...readFileSync(file, 'utf8').matchAll(statements)].map(([, type, eager, lazy]) => {
    const name = eager ?? lazy;
    const isOwn = name.startsWith('.');
    return {
      target: isOwn ? join(dirname(file), name) : name,
      isOwn,
      isType: Boolean(type),
      isLazy: Boolean(lazy),
    };
  });
}

/** All that loading a file loads at once. It throws if the file is part of a cycle. */
function loadedBy(file, loaded = new Set(), chain = []) {
  if (chain.includes(file))
    throw new Error(`These import each other: ${[...chain, file].join(' > ')}`);
  if (loaded.has(file)) return loaded;
  loaded.add(file);
  for (const { target, isOwn, isType, isLazy } of importsOf(file)) {
    if (isType || isLazy) continue;
    if (isOwn && files.includes(target)) loadedBy(target, loaded, [...chain, file]);
    else loaded.add(target);
  }
  return loaded;
}

describe('imports', () => {
  it('run one way between folders', () => {
    const breaches = files.flatMap((file) => {
      const folder = Object.keys(allowed).find((prefix) => file.startsWith(prefix));
      const isAllowed = ({ target, isType }) =>
        [folder, ...allowed[folder], 'package.json'].some((prefix) => target.startsWith(prefix)) ||
        (isType && target.startsWith('shared/api/'));
      return importsOf(file)
        .filter((found) => found.isOwn && !isAllowed(found))
        .map(({ target }) => `${file} imports ${target}`);
    });
    expect(breaches).toEqual([]);
  });

  it('form no cycle', () => {
    const loaded = new Set();
    for (const file of files) loadedBy(file, loaded);
    expect(files.filter((file) => !loaded.has(file))).toEqual([]);
  });

  it('keep the route table free of I/O', () => {
    const packages = [...loadedBy('shared/api/routes.ts')].filter(
      (name) => !name.startsWith('shared/'),
    );
    expect(packages).toEqual(['zod', 're2js']);
  });

  it('use every package that an install brings', () => {
    const imported = files.flatMap(importsOf).map(({ target }) => `${target}/`);
    const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
    const unused = Object.keys(dependencies).filter(
      (name) => !imported.some((target) => target.startsWith(`${name}/`)),
    );
    expect(unused).toEqual([]);
  });
});
