// Made-up logs in the documented columns of each system. The first record is a query that arrives at
// `at`, waits for 4 s and runs for 1.5 s. Any others are no queries to replay.
export const at = Date.parse('2027-01-14T13:00:05.250Z');

const iso = (ms) => new Date(at + ms).toISOString();
const plain = (ms) => iso(ms).replace('T', ' ').replace('Z', '');
const withOthers = (query, ...changes) => [
  query,
  ...changes.map((each) => ({ ...query, ...each })),
];

export const systemLogs = {
  dremio: {
    gives: { user: 'ann', cost: 5e7, workloadClass: 'BACKGROUND' },
    page: (rows) => ({
      rowCount: 2,
      schema: [{ name: 'job_id', type: { name: 'VARCHAR' } }],
      rows,
    }),
    records: withOthers(
      {
        user_name: 'ann',
        query_type: 'ACCELERATOR_CREATE',
        submitted_ts: plain(-70),
        query_enqueued_ts: plain(0),
        execution_planning_ts: plain(4000),
        final_state_ts: plain(5500),
        planner_estimated_cost: '5.0E7',
        queue_name: 'High Cost Reflections',
      },
      { query_enqueued_ts: '1970-01-01 00:00:00.000' },
    ),
  },
  dremioCloud: {
    gives: { user: 'ann', workloadClass: 'GENERAL' },
    records: withOthers(
      {
        user_name: 'ann',
        query_enqueued_epoch: `${at}000000`,
        execution_planning_start_epoch: `${at + 4000}000000`,
        final_state_epoch: `${at + 5500}000000`,
      },
      { query_enqueued_epoch: 0 },
    ),
  },
  snowflake: {
    gives: { user: 'ANN', groups: ['ANALYST'], engine: 'BI', tag: 'daily' },
    records: withOthers(
      {
        USER_NAME: 'ANN',
        ROLE_NAME: 'ANALYST',
        WAREHOUSE_NAME: 'BI',
        WAREHOUSE_SIZE: 'Small',
        QUERY_TAG: 'daily',
        EXECUTION_STATUS: 'SUCCESS',
        START_TIME: `${plain(-8 * 3_600_000)} -0800`,
        END_TIME: `${plain(5500 - 8 * 3_600_000)} -0800`,
        TOTAL_ELAPSED_TIME: 5500,
        EXECUTION_TIME: 1200,
        QUEUED_PROVISIONING_TIME: 900,
        QUEUED_REPAIR_TIME: 100,
        QUEUED_OVERLOAD_TIME: 3000,
      },
      { WAREHOUSE_SIZE: null, QUEUED_OVERLOAD_TIME: 0 },
      { EXECUTION_STATUS: 'RUNNING', TOTAL_ELAPSED_TIME: -at },
    ),
  },
  redshift: {
    gives: { user: '101', label: 'default' },
    records: withOthers(
      {
        user_id: 101,
        query_label: 'default   ',
        status: 'success   ',
        result_cache_hit: 'f',
        start_time: plain(0),
        elapsed_time: 5_500_000,
        queue_time: 4_000_000,
        execution_time: 1_400_000,
      },
      { result_cache_hit: 't' },
      { status: 'running' },
    ),
  },
  redshiftWlm: {
    gives: { user: '101' },
    records: [
      { userid: 101, queue_start_time: plain(0), total_queue_time: 4e6, total_exec_time: 1.5e6 },
    ],
  },
  redset: {
    gives: { user: '0', engine: '3' },
    records: withOthers(
      {
        instance_id: 3,
        user_id: 0,
        arrival_timestamp: plain(0),
        queue_duration_ms: 4000,
        execution_duration_ms: 1500,
        was_cached: 0,
      },
      { was_cached: 1 },
    ),
  },
  bigQuery: {
    gives: { user: 'ann@example.com', queryType: 'MERGE' },
    records: withOthers(
      {
        creation_time: `${plain(0)}000 UTC`,
        user_email: 'ann@example.com',
        job_type: 'QUERY',
        statement_type: 'MERGE',
        start_time: `${plain(4000)}000 UTC`,
        end_time: `${plain(5500)}000 UTC`,
        state: 'DONE',
      },
      { statement_type: 'SCRIPT' },
      { job_type: 'LOAD' },
      { state: 'RUNNING', end_time: null },
    ),
  },
  bigQueryApi: {
    gives: { user: 'ann@example.com' },
    records: [
      {
        user_email: 'ann@example.com',
        statistics: { creationTime: `${at}`, startTime: `${at + 4000}`, endTime: `${at + 5500}` },
      },
    ],
  },
  databricks: {
    gives: { user: 'ann@example.com', source: 'Tableau', engine: 'w1' },
    records: withOthers(
      {
        executed_by: 'ann@example.com',
        compute: { warehouse_id: 'w1' },
        client_application: 'Tableau',
        total_duration_ms: 5500,
        waiting_for_compute_duration_ms: 1000,
        waiting_at_capacity_duration_ms: 3000,
        execution_duration_ms: 1300,
        start_time: iso(0),
        end_time: iso(5500),
        from_result_cache: false,
      },
      { from_result_cache: true },
    ),
  },
  athena: {
    gives: { user: '(unknown)', engine: 'primary', queryType: 'DML' },
    page: (QueryExecutions) => ({ QueryExecutions, UnprocessedQueryExecutionIds: [] }),
    records: withOthers(
      {
        StatementType: 'DML',
        Status: { State: 'SUCCEEDED', SubmissionDateTime: at / 1000 },
        Statistics: { TotalExecutionTimeInMillis: 5500, QueryQueueTimeInMillis: 4000 },
        WorkGroup: 'primary',
      },
      { Status: { State: 'QUEUED', SubmissionDateTime: at / 1000 } },
    ),
  },
  clickHouse: {
    gives: { user: 'ann', queryType: 'Select' },
    page: (data) => ({ meta: [{ name: 'type', type: 'Enum8' }], data, rows: data.length }),
    records: withOthers(
      {
        type: 'QueryFinish',
        event_time: plain(1500).slice(0, 19),
        query_start_time: plain(0).slice(0, 19),
        query_start_time_microseconds: `${plain(0)}000`,
        query_duration_ms: '1500',
        query_kind: 'Select',
        is_initial_query: 1,
        user: 'ann',
      },
      { type: 'QueryStart', query_duration_ms: '0' },
      { type: 'ExceptionBeforeStart' },
      { is_initial_query: 0 },
    ),
  },
};

/** A header and rows, in which a nested member has a heading such as `a.b`. */
export function tableOf(records) {
  const flat = (record, prefix = '') =>
    Object.entries(record).flatMap(([key, value]) =>
      value instanceof Object ? flat(value, `${key}.`) : [[prefix + key, `${value ?? ''}`]],
    );
  const rows = records.map((record) => flat(record));
  return [rows[0].map(([heading]) => heading), ...rows.map((row) => row.map(([, cell]) => cell))];
}
