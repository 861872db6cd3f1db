import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { expr } from '../../shared/aws/expression.ts';
import { JobStore } from '../../shared/jobs/job-store.ts';
import { requestBundle } from '../bundles/open-bundle.ts';
import { attemptPath, largeProfileText, report, upload } from '../profiles/fixtures.ts';
import { httpCaller } from '../support/http-caller.ts';
import { percentile, secret, startScript } from './rig.ts';

/**
 * Uploads a profile and builds its default bundle, over HTTP, against `JSON.parse`,
 * `JSON.stringify` and gzip of the same bytes. The target is a `ratio` of at most 3, and a
 * `peakMb` of at most 1,024. That memory is the whole local server's, stores included, as is the
 * processor time in `cpuRatio`, which a busy machine disturbs less.
 */
export async function benchProfiles({ sizesMb = [1, 10, 100], only = Object.keys(shapes) } = {}) {
  const rows = [];
  for (const shape of only) {
    for (const sizeMb of sizesMb) {
      rows.push({ shape, sizeMb, ...(await withServer({}, (s) => timeProfile(s, shape, sizeMb))) });
    }
  }
  return rows;
}

/** Each gives the parts to send, by name, for a profile of about so many bytes. */
const shapes = {
  whole: (bytes) => ({ full: largeProfileText(bytes) }),

  '20 executors'(bytes) {
    const { fragmentProfile, ...tail } = JSON.parse(largeProfileText(bytes));
    const threads = fragmentProfile.flatMap((phase) =>
      phase.minorFragmentProfile.map((thread) => [phase.majorFragmentId, thread]),
    );
    const reports = Array.from({ length: 20 }, (_, node) => {
      const own = threads.filter((_thread, index) => index % 20 === node);
      return [`executors/n${node}`, JSON.stringify(report(node, own))];
    });
    return { ...Object.fromEntries(reports), tail: JSON.stringify(tail) };
  },

  /** The worst case for masking: every byte is text, and each line has a literal of its own. */
  'all plan text'(bytes) {
    const line = (n) =>
      `00-01  Filter(condition=[=($${n % 40}, 'v${(n * 7919) % 1e6}')]) : rowType = RecordType(VARCHAR(65536) name, BIGINT total_${n % 500}, DATE shipped, DOUBLE price): rowcount = ${(n * 31) % 1e5}.5, cumulative cost = {${n}.0 rows, ${n * 17}.25 cpu, 0.0 io, 0.0 network, 0.0 memory}, id = ${n}`;
    const lines = Math.ceil(bytes / line(1e5).length / 20);
    const planPhases = Array.from({ length: 20 }, (_, phase) => ({
      plan: Array.from({ length: lines }, (_line, n) => line(phase * lines + n)).join('\n'),
    }));
    return { full: JSON.stringify({ state: 2, planPhases }) };
  },
};

async function timeProfile({ caller, pid }, shape, sizeMb) {
  const sendAndBundle = async (jobId, parts) => ({
    uploadMs: await elapsedMs(async () => {
      for (const [name, bytes] of Object.entries(parts)) await put(caller, jobId, name, bytes);
    }),
    bundleMs: await elapsedMs(() => requestBundle(caller, jobId)),
  });
  await sendAndBundle('warm-up', shapes[shape](500_000));

  const texts = Object.entries(shapes[shape](sizeMb * 1e6));
  const parts = Object.fromEntries(texts.map(([name, text]) => [name, Buffer.from(text)]));
  const cpuBefore = process.cpuUsage();
  const baselineMs = await elapsedMs(() => {
    for (const bytes of Object.values(parts))
      gzipSync(JSON.stringify(JSON.parse(bytes.toString())));
  });
  const { user, system } = process.cpuUsage(cpuBefore);
  const idle = usageOf(pid);
  const { uploadMs, bundleMs } = await sendAndBundle('job', parts);
  const used = usageOf(pid);
  return {
    baselineMs,
    uploadMs,
    bundleMs,
    ratio: Number(((uploadMs + bundleMs) / baselineMs).toFixed(2)),
    cpuRatio: used && Number(((1000 * (used.cpuMs - idle.cpuMs)) / (user + system)).toFixed(2)),
    peakMb: used?.peakMb,
    diagnosisMs: await elapsedMs(() => expectOk(caller.get(`${attemptPath('job')}/diagnosis`))),
  };
}

function put(caller, jobId, name, bytes) {
  const path = attemptPath(jobId);
  const isLarge = bytes.length > 4e6;
  return expectOk(
    isLarge ? upload(caller, path, name, bytes) : caller.put(`${path}/profile/${name}`, bytes),
  );
}

/** The median time of a page of 100, by each kind of filter, over a history of so many jobs. */
export async function benchJobListing({ jobs = 20_000 } = {}) {
  const store = await startScript('dynalite.ts');
  try {
    return await withServer({ dynamodbEndpoint: store.url }, async ({ caller }) => {
      const middle = await fillHistory(store.url, jobs);
      const filters = ['', 'user=user-7', 'queue=LARGE', 'state=failed', 'externalId=x-77'];
      const rows = [];
      for (const filter of [...filters, `until=${middle}`]) {
        const times = [];
        const list = () => expectOk(caller.get(`/v1/jobs?${filter}`));
        for (let n = 0; n < 9; n++) times.push(await elapsedMs(list));
        const found = (await list()).body.jobs.length;
        rows.push({
          jobs,
          filter: filter.split('=')[0] || 'none',
          found,
          medianMs: percentile(times, 0.5),
        });
      }
      return rows;
    });
  } finally {
    store.stop();
  }
}

/** Writes through the store, in one request a job. Returns the time of the middle one. */
async function fillHistory(endpoint, jobs) {
  const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
  const client = dynamoClient({ endpoint, region: 'us-east-1', credentials });
  const table = new DynamoTable(client, 'sluice');
  const store = new JobStore({ table, settings: { retentionDays: 30 } });
  const first = Date.now() - jobs * 1000;
  const add = async (n) => {
    const createdAt = first + n * 1000;
    const [queue, outcome] = [n % 10 ? 'SMALL' : 'LARGE', n % 21 ? 'completed' : 'failed'];
    const lease = { createdAt, queue, ending: { at: createdAt + 500, code: 'released', outcome } };
    await store.upsert(
      { jobId: `job-${n}`, user: `user-${n % 50}`, externalId: `x-${n}`, createdAt, queue },
      { set: [expr`#lease0 = ${lease}`], expect: outcome },
    );
  };
  await pMap(Array(jobs).keys(), add, { concurrency: 16 });
  client.destroy();
  return new Date(first + jobs * 500).toISOString();
}

async function withServer(options, work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const server = await startScript(
    'server.ts',
    JSON.stringify({ port: 0, dataDir, secret, ...options }),
  );
  try {
    const caller = httpCaller(server.url, { secret, user: 'admin', groups: ['sluice-admins'] });
    return await work({ caller, pid: server.pid });
  } finally {
    server.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}

async function expectOk(call) {
  const reply = await call;
  if (reply.status !== 200) throw new Error(reply.text);
  return reply;
}

async function elapsedMs(work) {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start);
}

/** Only Linux tells. */
function usageOf(pid) {
  if (process.platform !== 'linux') return undefined;
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const [userTicks, systemTicks] = read('stat').split(') ')[1].split(' ').slice(11, 13).map(Number);
  return {
    cpuMs: (userTicks + systemTicks) * 10,
    peakMb: Math.round(/VmHWM:\s+(\d+)/.exec(read('status'))[1] / 1024),
  };
}
