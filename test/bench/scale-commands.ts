import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { group } from '../import/trino-files.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { largeProfileText } from '../profiles/fixtures.ts';
import { setup } from '../support/global-setup.ts';
import { configOf } from './scale-queues.ts';

/** Words in capitals stand for files and ids. */
const commands = [
  ...['--help', 'queues', 'queues q0', 'why q0', 'why JOB', 'explain --tag q1', 'jobs', 'jobs JOB'],
  ...['run --cost 1 -- true', 'pause q1', 'resume q1', 'revoke JOB'],
  ...['config get', 'config history', 'config check FILE', 'config diff FILE', 'config apply FILE'],
  ...['config import --from trino GROUPS', 'usage', 'usage --by shape', 'jobs export'],
  ...['engines', 'engine run --no-wait -- sleep 0.2', 'engine drain ENGINE'],
  ...['profile upload JOB PROFILE', 'profile get JOB', 'bundle JOB -o ZIP'],
  ...['diagnose --job JOB', 'diagnose PROFILE', 'diagnose ZIP'],
];

/** The compiled command. Each time includes starting Node, which is most of what `--help` takes. */
export async function runCommands({ url, admin, dataDir, size, time, waiters, engines }) {
  const given = {
    FILE: join(dataDir, 'sluice.json'),
    GROUPS: join(dataDir, 'resource-groups.json'),
    PROFILE: join(dataDir, 'profile.json'),
    ZIP: join(dataDir, 'bundle.zip'),
    JOB: waiters.at(-2).jobId,
    ENGINE: engines[0].engineId,
  };
  await writeFile(given.FILE, JSON.stringify({ ...configOf(size), costThreshold: 1 }));
  await writeFile(given.GROUPS, JSON.stringify(resourceGroups(size.queues - 10)));
  await writeFile(given.PROFILE, largeProfileText(size.profileBytes));
  const launch = await poolCalls(admin).acquire();
  const env = {
    ...process.env,
    SLUICE_URL: url,
    SLUICE_TOKEN: await admin.token,
    SLUICE_ENGINE_ID: launch.engineId,
    SLUICE_ENGINE_TOKEN: launch.engineToken,
  };

  const built = new Map();
  const removeBuild = await setup({ provide: (name, path) => built.set(name, path) });
  try {
    for (const command of commands) {
      const words = command.split(' ').map((word) => given[word] ?? word);
      await time(`sluice ${command}`, () =>
        run(process.execPath, [built.get('sluiceCommand'), ...words], { env, maxBuffer: 2 ** 26 }),
      );
    }
  } finally {
    await removeBuild();
  }
}

/** Trino's file, with ten teams' groups under each root, and a selector for each team. */
function resourceGroups(count) {
  const teams = Array.from({ length: 10 }, (_, team) => group(`team${team}`, 5, 100));
  const rootGroups = Array.from({ length: count / 10 }, (_, root) =>
    group(`root${root}`, 20, 1000, {}, teams),
  );
  const selectors = rootGroups.flatMap((root) =>
    teams.map(({ name }) => ({ user: `${root.name}_${name}_.*`, group: `${root.name}.${name}` })),
  );
  return { rootGroups, selectors };
}

const run = promisify(execFile);
