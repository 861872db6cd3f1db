// Saves each case's event log. It needs `micromamba` for the first install, and Java 17. See capture.ts.
import { spawn } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { condaPackage } from '../conda.ts';
import { chosen, save, withBusyProcessor } from './capture.ts';
import { cases, setup } from './spark-cases.ts';

const installed = await condaPackage('pyspark', '4.1.2');
const inside = (await readdir(installed, { recursive: true })).find((path) =>
  /pyspark\/jars$/.test(path),
);
const home = join(installed, inside, '..');
const folder = await mkdtemp(join(tmpdir(), 'sluice-spark-'));
const opened = [
  'sun.nio.ch',
  'java.nio',
  'java.lang',
  'java.lang.invoke',
  'java.util',
  'sun.util.calendar',
];
const java = spawn(
  'java',
  [
    ...['-Xmx2G', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-cp', join(home, 'jars/*')],
    ...opened.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    join(import.meta.dirname, 'SparkCases.java'),
  ],
  {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      SPARK_HOME: home,
      SPARK_SCALA_VERSION: '2.13',
      SPARK_LOCAL_IP: '127.0.0.1',
      SPARK_LOCAL_HOSTNAME: 'localhost',
      SPARK_USER: 'ann',
    },
    stdio: ['pipe', 'pipe', 'inherit'],
  },
);
const printed = createInterface(java.stdout)[Symbol.asyncIterator]();

async function eventLogOf({ sql, settings, busy }) {
  const logs = await mkdtemp(join(folder, 'events-'));
  const all = {
    'spark.master': 'local[2]',
    'spark.app.name': 'shop',
    'spark.ui.enabled': false,
    'spark.log.level': 'ERROR',
    'spark.sql.shuffle.partitions': 8,
    'spark.eventLog.enabled': true,
    'spark.eventLog.dir': logs,
    'spark.eventLog.compress': false,
    'spark.eventLog.rolling.enabled': false,
    ...settings,
  };
  const fields = [...Object.entries(all).map((setting) => setting.join('=')), ...[sql].flat()];
  java.stdin.write(`${fields.join('\t').replace(/\n */g, ' ')}\n`);
  await printed.next();
  await (busy ? withBusyProcessor(() => printed.next()) : printed.next());
  const name = (await readdir(logs)).find((each) => !each.startsWith('.'));
  return readFile(join(logs, name), 'utf8');
}

try {
  await eventLogOf({ sql: setup });
  for (const [name, each] of chosen(cases))
    await save('spark', `${name}.jsonl`, await eventLogOf(each));
} finally {
  java.stdin.end();
  await rm(folder, { recursive: true, force: true });
}
