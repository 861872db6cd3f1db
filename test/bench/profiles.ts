import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { DynamoTable, dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { JobStore } from '../../shared/jobs/job-store.ts';
import { expr } from '../../shared/platform/expression.ts';
import { profileJson } from '../../shared/profiles/formats/read-profile.ts';
import { requestBundle } from '../bundles/open-bundle.ts';
import { attemptPath, largeProfileText, report, upload } from '../profiles/fixtures.ts';
import { everyPage } from '../support/every-page.ts';
import { httpCaller } from '../support/http-caller.ts';
import { engineShapes } from './engine-profiles.ts';
import { scratchFolder, stopAll, watchCpu } from './processes.ts';
import { bodyOf, percentile, secret, startRig, startScript } from './rig.ts';

/**
 * Uploads a profile and builds its default bundle, over HTTP, against `JSON.parse`,
 * `JSON.stringify` and gzip of the same bytes. The target is a `ratio` of at most 3, and a
 * `peakMb` of at most 1,024. Memory and CPU are those of local mode's two processes, stores included.
 */
export async function benchProfiles({ sizesMb = [1, 10, 100], only = Object.keys(shapes) } = {}) {
  const rows = [];
  for (const shape of only) {
    for (const sizeMb of sizesMb) {
      // Not a rig, whose relays would copy every byte once more.
      const folder = scratchFolder();
      const options = { port: 0, dataDir: folder.path, secret };
      const server = await startScript('server.ts', JSON.stringify(options));
      const timing = timeProfile(server, shapes[shape], sizeMb);
      rows.push({ shape, sizeMb, ...(await timing.finally(() => stopAll(folder, server))) });
    }
  }
  return rows;
}

/** Each gives the parts to send, by name, for a profile of about so many bytes. */
const shapes = {
  ...engineShapes,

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

async function timeProfile({ url, pid }, partsOfSize, sizeMb) {
  const caller = httpCaller(url, { secret, user: 'alice' });
  const sendAndBundle = async (jobId, parts) => ({
    uploadMs: await elapsedMs(async () => {
      for (const [name, bytes] of parts) bodyOf(await put(caller, jobId, name, bytes));
    }),
    bundleMs: await elapsedMs(() => requestBundle(caller, jobId)),
  });
  const asBytes = (size) =>
    Object.entries(partsOfSize(size)).map(([name, text]) => [name, Buffer.from(text)]);
  await sendAndBundle('warm-up', asBytes(500_000));

  const parts = asBytes(sizeMb * 1e6);
  const baselineMs = await elapsedMs(() => {
    for (const [, bytes] of parts)
      gzipSync(JSON.stringify(JSON.parse(profileJson(bytes).toString())));
  });
  const family = [pid, ...childrenOf(pid)];
  const cpuUse = watchCpu({ server: family });
  const { uploadMs, bundleMs } = await sendAndBundle('job', parts);
  return {
    baselineMs,
    uploadMs,
    bundleMs,
    ratio: Number(((uploadMs + bundleMs) / baselineMs).toFixed(2)),
    ...cpuUse(),
    peakMb: peakMbOf(family),
    diagnosisMs: await elapsedMs(() => caller.get(`${attemptPath('job')}/diagnosis`).then(bodyOf)),
  };
}

function put(caller, jobId, name, bytes) {
  const path = attemptPath(jobId);
  const isLarge = bytes.length > 4e6;
  return isLarge ? upload(caller, path, name, bytes) : caller.put(`${path}/profile/${name}`, bytes);
}

/** The median time of a page of 100, by each kind of filter, over a history of so many jobs. */
export async function benchJobListing({ jobs = 20_000 } = {}) {
  const rig = await startRig({ hopMs: 0 });
  try {
    const admin = rig.as('admin', ['sluice-admins']);
    const middle = await fillHistory(rig.store.url, jobs);
    const filters = ['', 'user=user-7', 'queue=LARGE', 'state=failed', 'externalId=x-77'];
    const searches = ['anyAttempt=true&state=failed', 'search=from+table_3', 'jobId=job-77'];
    const rows = [];
    for (const filter of [...filters, `until=${middle}`, ...searches]) {
      const times = [];
      const list = () => admin.get(`/v1/jobs?${filter}`).then(bodyOf);
      for (let n = 0; n < 9; n++) times.push(await elapsedMs(list));
      rows.push({
        jobs,
        filter: filter.split('=')[0] || 'none',
        found: (await list()).jobs.length,
        medianMs: percentile(times, 0.5),
      });
    }
    const start = performance.now();
    const pages = await everyPage(admin, '/v1/jobs?search=table_0+where+id+%3D+0');
    const found = pages.flatMap((page) => page.jobs).length;
    const medianMs = Math.round(performance.now() - start);
    return [...rows, { jobs, filter: 'search to the oldest job', found, medianMs }];
  } finally {
    rig.stop();
  }
}

/** Writes through the store, in one request a job. Returns the time of the middle one. */
async function fillHistory(endpoint, jobs) {
  const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
  const client = dynamoClient({ endpoint, region: 'us-east-1', credentials });
  const table = new DynamoTable(client, 'sluice');
  const store = new JobStore({ table, settings: { retentionDays: 30 } });
  const columns = Array.from({ length: 40 }, (_, n) => `a_long_column_${n}`).join(', ');
  const first = Date.now() - jobs * 1000;
  const add = async (n) => {
    const createdAt = first + n * 1000;
    const [queue, outcome] = [n % 10 ? 'SMALL' : 'LARGE', n % 21 ? 'completed' : 'failed'];
    const lease = { createdAt, queue, ending: { at: createdAt + 500, code: 'released', outcome } };
    const sql = `SELECT ${columns} FROM table_${n % 10} WHERE id = ${n}`;
    await store.upsert(
      { sql, jobId: `job-${n}`, user: `user-${n % 50}`, externalId: `x-${n}`, createdAt, queue },
      { set: [expr`#lease0 = ${lease}`], expect: outcome },
    );
  };
  await pMap(Array(jobs).keys(), add, { concurrency: 16 });
  client.destroy();
  return new Date(first + jobs * 500).toISOString();
}

async function elapsedMs(work) {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start);
}

/** The sum of their peaks. Only Linux tells. */
function peakMbOf(pids) {
  if (process.platform !== 'linux') return undefined;
  const peakKb = (pid) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
  return Math.round(pids.reduce((sum, pid) => sum + peakKb(pid) / 1024, 0));
}

function childrenOf(pid) {
  if (process.platform !== 'linux') return [];
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
}
