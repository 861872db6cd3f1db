import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { poisson } from '../what-if/workloads.ts';

const patient = { queueTimeoutSeconds: 86_400 };

const cases = {
  csv: { line: csvLine, header: 'start,run_ms,user,cost\n', config: {} },
  dremio: { line: dremioLine, config: {} },
  // A third of the load fits, so most of the log comes to wait, in the lanes of 5,000 users.
  backlog: {
    line: csvLine,
    header: 'start,run_ms,user,cost\n',
    config: {
      queues: { SMALL: { ...patient, fairShare: true }, LARGE: { ...patient, perUserLimit: 2 } },
      capacities: { all: { limit: 10, shares: { SMALL: 2, LARGE: 1 } } },
    },
  },
};

const iso = (ms) => new Date(ms).toISOString();
const sql = 'SELECT a || b, "c" FROM d '.repeat(6);
const drawn = (...cells) => `${cells.map((cell) => ` ${`${cell}`.padEnd(24)} `).join('|')}\n`;

/** One log for each kind of file. */
const files = {
  csv: cases.csv,
  'postgres-csvlog': {
    line: ({ arrivedAt, runMs, user }) =>
      `${iso(arrivedAt + runMs)},"${user}","db",1,"",6b3a5f07.4d31,1,"SELECT",,4/0,0,LOG,00000,` +
      `"duration: ${runMs.toFixed(3)} ms  statement: ${sql.replaceAll('"', '""')}\n",,,,,,,,,"dbt"\n`,
  },
  psql: {
    header: `${drawn('start', 'run_ms', 'sql', 'user')}${'-'.repeat(107)}\n`,
    line: ({ arrivedAt, runMs, user }) => drawn(iso(arrivedAt), Math.round(runMs), 'a || b', user),
  },
  'trino-events': {
    line: ({ arrivedAt, runMs, user }) => {
      const event = { metadata: { queryId: 'q', query: sql }, context: { user } };
      return `${JSON.stringify({ ...event, createTime: iso(arrivedAt), endTime: iso(arrivedAt + runMs) })}\n`;
    },
  },
  'one-document': {
    header: '{"rowCount": 0, "rows": [',
    line: (query) => `${dremioLine(query)},`,
    footer: ']}',
  },
};

/** `sluice simulate` on each kind of file, by its size. */
export async function benchLogSizes(megabytes = [10, 100], names = Object.keys(files)) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-what-if-'));
  const log = join(folder, 'log');
  const figures = {};
  try {
    for (const name of names) {
      const { line, header = '', footer = '' } = files[name];
      const lineLength = [...textOf('', line, 1000)].join('').length / 1000;
      figures[name] = {};
      for (const size of megabytes) {
        const count = Math.round((size * 1e6) / lineLength);
        await pipeline(textOf(header, line, count, footer), createWriteStream(log));
        figures[name][size] = { count, ...(await timed(['simulate', log])) };
      }
    }
    return figures;
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** `sluice simulate` as a process, from its start to its report. */
export async function benchWhatIf({
  sizes = [100_000, 1_000_000],
  names = Object.keys(cases),
} = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-what-if-'));
  const [log, configFile] = [join(folder, 'log'), join(folder, 'config.json')];
  const figures = {};
  try {
    for (const name of names) {
      const { line, header = '', config } = cases[name];
      figures[name] = {};
      await writeFile(configFile, JSON.stringify(config));
      for (const count of sizes) {
        await pipeline(textOf(header, line, count), createWriteStream(log));
        figures[name][count] = await timed(['simulate', log, '--config', configFile]);
      }
    }
    return figures;
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function timed(args) {
  const tellUsage =
    'data:text/javascript,process.on("exit",()=>console.log(JSON.stringify(process.resourceUsage())))';
  const node = ['--import', 'tsx', '--import', tellUsage, 'clients/cli/main.ts'];
  const startedAt = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, [...node, ...args]);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stdout.trim().split('\n').at(-1));
  return {
    cpuSeconds: Math.round((userCPUTime + systemCPUTime) / 1e5) / 10,
    seconds: Math.round((performance.now() - startedAt) / 100) / 10,
    peakMegabytes: Math.round(maxRSS / 1024),
  };
}

function* textOf(header, line, count, footer = '') {
  const lines = [header];
  for (const query of poisson({ count, load: 30, users: 5000 })) {
    if (lines.push(line(query)) === 1000) yield lines.splice(0).join('');
  }
  yield lines.join('') + footer;
}

function csvLine({ arrivedAt, runMs, user, cost }) {
  return `${new Date(arrivedAt).toISOString()},${Math.round(runMs)},${user},${cost}\n`;
}

function dremioLine({ arrivedAt, runMs, user, cost }) {
  const start = Math.round(arrivedAt);
  const times = { start, queryEnqueued: start, executionStart: start };
  const query = { queryId: `${start}`, queryText: 'SELECT a FROM b '.repeat(50), username: user };
  return `${JSON.stringify({ ...query, ...times, finish: start + Math.round(runMs), queryCost: cost })}\n`;
}
