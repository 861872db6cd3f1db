import { operator, profile, start, thread } from '../profiles/fixtures.ts';

export const sql = `SELECT c.segment, date_trunc('week', o.placed_at) AS week,
       sum(o.total) AS revenue, count(DISTINCT o.customer_id) AS buyers
FROM lake.sales.orders o
JOIN lake.sales.customers c ON c.id = o.customer_id
WHERE o.placed_at >= DATE '2026-01-01'
GROUP BY 1, 2
ORDER BY week, revenue DESC`;

const plan = `00-00    Screen : rowType = RecordType(VARCHAR segment): rowcount = 416.0
00-01      SingleMergeExchange(sort0=[1], sort1=[2 DESC]) : rowcount = 416.0
01-01        Sort(sort0=[$1], sort1=[$2], dir1=[DESC]) : rowcount = 416.0
01-02          HashAgg(group=[{0, 1}], revenue=[SUM($2)], buyers=[COUNT(DISTINCT $3)]) : rowcount = 416.0
02-01            HashJoin(condition=[=($1, $3)], joinType=[inner]) : rowcount = 2.0E8
03-01              TableFunction(table=[lake.sales.orders], columns=[placed_at, customer_id, total]) : rowcount = 2.0E8
04-01              TableFunction(table=[lake.sales.customers], columns=[id, segment]) : rowcount = 9000000.0
`;

/**
 * The text of a join of 48 s in which thread 02-07 gets most of the rows. Like Dremio's, it has a
 * bare NaN and integers that no double holds.
 */
export function skewedProfile({ joinThreads = 24, ...rest } = {}) {
  let seed = 7;
  const about = (amount) => {
    seed = (seed * 48271) % 2147483647;
    return Math.round(amount * (0.8 + (0.4 * seed) / 2147483647));
  };
  const step = (id, type, ms, rows, fields = {}) =>
    operator(id, type, {
      ms: about(ms),
      rows: [about(rows)],
      peakLocalMemoryAllocated: about(ms * 4e4),
      ...fields,
    });
  const phase = (threads, life) =>
    Array.from({ length: threads }, (_, id) => {
      const [endMs, ...operators] = life(id);
      const times = { startTime: start + 6000 + about(300), endTime: start + 6000 + endMs };
      return thread(id, operators, { ...times, maxMemoryUsed: about(3e8) });
    });
  const phases = [
    phase(1, () => [42_000, step(0, 'SCREEN', 4, 416), step(1, 'MERGING_RECEIVER', 90, 416)]),
    phase(8, () => [
      41_000 + about(500),
      step(0, 'SINGLE_SENDER', 8, 52),
      step(1, 'EXTERNAL_SORT', 300, 52),
      step(2, 'HASH_AGGREGATE', 4200, 25e6),
    ]),
    phase(joinThreads, (id) => [
      id === 7 ? 39_500 : about(16_000),
      step(0, 'HASH_PARTITION_SENDER', 900, 4e6),
      step(1, 'HASH_JOIN', 4600, 4e6, id === 7 && { ms: 35_000, rows: [104e6] }),
    ]),
    phase(32, () => [
      about(13_000),
      step(0, 'HASH_PARTITION_SENDER', 700, 6e6),
      step(1, 'TABLE_FUNCTION', 4300, 6e6, { waitMs: about(4500) }),
    ]),
    phase(4, () => [
      about(4200),
      step(0, 'HASH_PARTITION_SENDER', 300, 2e6),
      step(1, 'TABLE_FUNCTION', 1700, 2e6, { waitMs: about(900) }),
    ]),
  ];
  const stageStarts = { 1: 0, 2: 20, 3: 640, 4: 1900, 6: 5700, 7: 5900, 8: 6000, 9: 48_000 };
  const stateList = Object.entries(stageStarts).map(([state, ms]) => ({
    state: Number(state),
    startTime: start + ms,
  }));
  const whole = profile(phases, { query: sql, plan, stateList, end: start + 48_000, ...rest });
  const odd = '"id":{"part1":2056763672614730479,"part2":-5217028244163214337},"cost":NaN';
  return `{${odd},${JSON.stringify(whole).slice(1)}`;
}
