import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { operatorTypes } from '../../shared/profiles/dremio/operator-types.ts';

export const start = Date.UTC(2027, 0, 1);
export const attemptPath = (jobId, attempt = 0) => `/v1/jobs/${jobId}/attempts/${attempt}`;
export const endpoint = (node) => ({ address: `node-${node}.example.com`, fabricPort: 45678 });

export function operator(operatorId, type, { ms = 10, waitMs = 0, rows = [1000], ...rest } = {}) {
  return {
    inputProfile: rows.map((records) => ({ records, batches: 1, size: records * 8 })),
    operatorId,
    operatorType: typeof type === 'number' ? type : operatorTypes.indexOf(type),
    setupNanos: 1000,
    processNanos: ms * 1e6,
    waitNanos: waitMs * 1e6,
    metric: [],
    ...rest,
  };
}

export function thread(minorFragmentId, operatorProfile = [], rest = {}) {
  const node = endpoint(minorFragmentId % 2);
  return { state: 3, minorFragmentId, operatorProfile, endpoint: node, ...rest };
}

/** A completed query of ten seconds. Each phase is a list of threads. */
export function profile(phases = [], rest = {}) {
  return {
    start,
    end: start + 10_000,
    query: 'SELECT name FROM people',
    state: 2,
    user: 'alice',
    fragmentProfile: phases.map((minorFragmentProfile, majorFragmentId) => ({
      majorFragmentId,
      minorFragmentProfile,
      nodePhaseProfile: [],
    })),
    ...rest,
  };
}

/** What an executor sends. `threads` is a list of `[phase, thread]`. */
export function report(node, threads, nodeStatus = {}) {
  return {
    endpoint: endpoint(node),
    nodeStatus: { maxMemoryUsed: 1000, ...nodeStatus },
    fragments: threads.map(([majorFragmentId, profile]) => ({
      handle: { majorFragmentId, minorFragmentId: profile.minorFragmentId },
      profile,
    })),
  };
}

/** Sends a part the way that a large one goes, and returns the reply to the last call. */
export async function upload(caller, path, part, bytes) {
  const { body } = await caller.post(`${path}/uploads`);
  const sent = await fetch(body.url, { method: 'PUT', body: bytes });
  if (!sent.ok) throw new Error(await sent.text());
  return caller.put(`${path}/profile/${part}?uploadId=${body.uploadId}`);
}

/** The objects of the embedded bucket under a prefix, as text. */
export async function objects({ dataDir }, prefix = '') {
  const folder = join(dataDir, 's3', 'sluice');
  const names = await readdir(folder, { recursive: true });
  const files = names.filter((name) => name.startsWith(prefix) && name.endsWith('_object'));
  return Promise.all(
    files.map(async (name) => {
      const bytes = await readFile(join(folder, name));
      const text = (name.includes('.json.gz') ? gunzipSync(bytes) : bytes).toString();
      return { path: join(folder, name), text };
    }),
  );
}

/** A profile of about this size, shaped like that of a wide query. Its figures are seeded noise. */
export function largeProfileText(bytes, rest = {}) {
  let seed = 1;
  const noise = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const types = ['HASH_PARTITION_SENDER', 'PROJECT', 'HASH_AGGREGATE', 'FILTER', 'HIVE_SUB_SCAN'];
  const newThread = (id) =>
    thread(
      id,
      types.map((type, operatorId) =>
        operator(operatorId, type, {
          rows: [noise(1e6)],
          processNanos: 4e8 + noise(1e8),
          peakLocalMemoryAllocated: noise(1e8),
          metric: Array.from({ length: 12 }, (_, metricId) => ({
            metricId,
            longValue: noise(3) === 0 ? noise(1e9) : 0,
          })),
        }),
      ),
      { startTime: start + noise(1000), endTime: start + 9000 + noise(1000) },
    );
  const threadCount = Math.ceil(bytes / JSON.stringify(newThread(100)).length);
  const phases = Array.from({ length: Math.ceil(threadCount / 200) }, (_, phase) =>
    Array.from({ length: Math.min(200, threadCount - phase * 200) }, (_, id) => newThread(id)),
  );
  const plan = phases.flatMap((_, phase) =>
    types.map(
      (_type, id) =>
        `${String(phase).padStart(2, '0')}-0${id}  ${'  '.repeat(id)}Filter(condition=[=($1, 'v${noise(1e6)}')]) : rowType = RecordType(VARCHAR(65536) name, BIGINT total_${id}): rowcount = 1.0E8, cumulative cost = {5288.0 rows, 52880.0 cpu, 0.0 io, 0.0 network, 0.0 memory}, id = ${id}`,
    ),
  );
  const json = JSON.stringify(profile(phases, { plan: plan.join('\n'), ...rest }));
  return `{"id":{"part1":2056763672614730479,"part2":-5217028244163214337},${json.slice(1)}`;
}
