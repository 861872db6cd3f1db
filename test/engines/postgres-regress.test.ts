import { execFileSync } from 'node:child_process';
import { chmod, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchFolder } from '../support/sluice.ts';
import { pgConfig } from './postgres.ts';
import { run, slots, usePostgres } from './postgres-site.ts';

const guarded = usePostgres({ users: ['trusted'] });

/** Fetches the source of Debian's Postgres, leaving apt's own lists alone, and builds its test programs. */
const build = `set -eu
version=$(dpkg-query -W -f '\${source:Package}=\${source:Version}' "postgresql-$MAJOR")
mkdir -p sources lists/partial cache
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  [ ! -f "$file" ] || sed -E 's/^(Types: )?deb( |$)/\\1deb-src\\2/' "$file" > "sources/\${file##*/}"
done
apt="apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$PWD/sources
  -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/cache"
$apt update
$apt source --download-only "$version"
tar -xf ./*.orig.tar.bz2 --strip-components 1 --wildcards '*/src/test' '*/src/include' '*/contrib/spi'
for file in src/test/regress/regress.c contrib/spi/autoinc.c contrib/spi/refint.c; do
  # The installed headers may be of another minor version, so only the generated ones come from there.
  gcc -shared -fPIC -DREFINT_VERBOSE -I src/include -I "$(pg_config --includedir-server)" \\
    "$file" -o "$(basename "$file" .c).so"
done
mkdir -m 777 out out/results`;

it("Postgres's own regression suite passes through the proxy, on two slots", async () => {
  const folder = await scratchFolder();
  const env = { ...process.env, MAJOR: /\d+/.exec(pgConfig('--version'))[0] };
  await chmod(folder, 0o755);
  execFileSync('bash', ['-c', build], { cwd: folder, env, stdio: 'pipe' });

  // The suite compares all that psql prints, so a notice that a query waits would fail it.
  const { postgres, proxy } = await guarded(slots(2), { notices: false });
  const suite = join(folder, 'src/test/regress');
  const { stdout } = await run(
    join(pgConfig('--pkglibdir'), 'pgxs/src/test/regress/pg_regress'),
    [
      ...[`--bindir=${pgConfig('--bindir')}`, `--inputdir=${suite}`, `--dlpath=${folder}`],
      ...[`--outputdir=${folder}/out`, `--schedule=${suite}/parallel_schedule`],
    ],
    { cwd: suite, env: postgres.env(proxy.port) },
  );
  const differences = await readFile(join(folder, 'out/regression.diffs'), 'utf8').catch(() => '');
  expect(differences.slice(0, 20_000)).toBe('');
  expect(stdout).toMatch(/All 2\d\d tests passed/);
  expect(await proxy.metric('queries_total')).toBeGreaterThan(20_000);
});
