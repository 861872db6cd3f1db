import type { LogFormat } from './log-format.ts';

const empty = /^$/;
const zero = /^0$/;
const zeroOrEmpty = /^0?$/;
const aboveZero = /[1-9]/;
const yes = /^(t|true|1)$/i;

const neverQueued = 'that never reached a queue';
const notEnded = 'that had not ended';
const scripts = 'that are scripts of other statements';
const cached = 'that a cache of results answered';

const dremioClasses: LogFormat['classes'] = [
  ['BACKGROUND', /^ACCELERATOR_|^INTERNAL_ICEBERG_METADATA_DROP$/],
  ['NRT', /_PREVIEW$|^PREPARE_INTERNAL$/],
];

/** Dremio Cloud counts nanoseconds, under headings that end in `_epoch`. */
const dremioTime = (phase: string) => `${phase}_epoch_millis ${phase}_epoch ${phase}_ts`;

const trinoNotEnded = /^(?!FINISHED|FAILED)/;
const trinoGaveUp = /CANCELED|ABANDONED|QUEUE_FULL|TIME_LIMIT|ADMINISTRATIVELY/;
const trinoRefused = 'that failed before they reached a resource group';

/** The logs that are known by their headings. The first that fits is taken. */
export const formats: LogFormat[] = [
  {
    name: "Dremio's queries.json",
    signs: ['queryEnqueued', 'queryId start finish'],
    // Older releases log only the start and the time in the queue.
    columns: {
      submitted: 'queryEnqueued start',
      start: 'executionPlanningStart executionStart',
      wait: 'queuedTime enqueuedTime',
      end: 'finish',
    },
    unit: 'ms',
    leftOut: [
      [neverQueued, { queryEnqueued: zero }],
      [neverQueued, { queueName: empty, queryEnqueued: empty }],
      [neverQueued, { requestType: /^CREATE_PREPARE$/, queryEnqueued: empty }],
    ],
    neverRan: {
      queryEnqueued: aboveZero,
      executionPlanningStart: zeroOrEmpty,
      executionStart: zeroOrEmpty,
      outcome: /^(?!COMPLETED)/,
    },
    classes: dremioClasses,
  },
  {
    name: "Dremio's table of jobs",
    signs: dremioTime('final_state').split(' '),
    columns: {
      submitted: ['query_enqueued', 'submitted'].map(dremioTime).join(' '),
      start: ['execution_planning', 'execution_planning_start', 'execution_start']
        .map(dremioTime)
        .join(' '),
      end: dremioTime('final_state'),
      cost: 'planner_estimated_cost query_cost',
    },
    isUtc: true,
    leftOut: [
      [neverQueued, { query_enqueued_epoch_millis: zeroOrEmpty }],
      [neverQueued, { query_enqueued_epoch: zeroOrEmpty }],
      [neverQueued, { query_enqueued_ts: /^$|1970/ }],
    ],
    classes: dremioClasses,
  },
  {
    name: "Trino's events",
    signs: ['metadata.queryId'],
    columns: {
      submitted: 'createTime',
      wait: 'statistics.queuedTime',
      end: 'endTime',
      user: 'context.user',
      groups: 'context.groups',
      source: 'context.source',
      tags: 'context.clientTags',
      queryType: 'context.queryType',
      expected: 'context.resourceEstimates.executionTime',
    },
    unit: 's',
    leftOut: [
      ['that only announce a query', { endTime: empty }],
      [trinoRefused, { 'context.resourceGroupId': empty, 'metadata.queryState': /FAILED/ }],
    ],
    neverRan: { 'failureInfo.errorCode.name': trinoGaveUp, 'statistics.planningTime': zeroOrEmpty },
  },
  {
    name: "Trino's list of queries",
    signs: ['queryStats.createTime'],
    // Its durations have three digits, so the total less a long wait would be far off.
    columns: {
      submitted: 'queryStats.createTime',
      run: 'queryStats.executionTime',
      user: 'session.user',
      groups: 'session.groups',
      source: 'session.source',
      tags: 'session.clientTags',
      expected: 'session.resourceEstimates.executionTime',
    },
    unit: 's',
    leftOut: [
      [notEnded, { state: trinoNotEnded }],
      [trinoRefused, { resourceGroupId: empty, state: /FAILED/ }],
    ],
    neverRan: { 'errorCode.name': trinoGaveUp, 'queryStats.executionTime': /^[0.]+[a-z]+$/ },
  },
  {
    name: "Trino's system.runtime.queries",
    signs: ['created queued_time_ms last_heartbeat', 'created queued_time_ms resource_group_id'],
    columns: { submitted: 'created', wait: 'queued_time_ms', end: 'end' },
    leftOut: [
      [notEnded, { state: trinoNotEnded }],
      [trinoRefused, { resource_group_id: empty, state: /FAILED/ }],
    ],
    neverRan: { error_code: trinoGaveUp, planning_time_ms: zeroOrEmpty },
  },
  {
    name: "Postgres's log",
    signs: ['error_severity message'],
    columns: { end: 'log_time timestamp', run: 'message' },
    within: { run: /^duration: (\S+ ms)/ },
    leftOut: [
      ['that failed, for which Postgres logs no duration', { error_severity: /^ERROR$/ }],
      ['that are other messages', { message: /^(?!duration: )/ }],
      ['that are plans from auto_explain', { message: /^\S+ \S+ ms\s+plan:/ }],
      ['that only parse or bind', { message: /^\S+ \S+ ms\s+(parse|bind) / }],
      ['that only parse or bind', { command_tag: /^(PARSE|BIND)$/ }],
      ['that only parse or bind', { ps: /^(PARSE|BIND)$/ }],
    ],
    headless: {
      // The sixth cell is the session's id.
      row: /^[^\r\n]{19,400}?([,;\t|]) ?"?[\da-f]{8}\.[\da-f]+"?\1/,
      headings:
        'log_time user_name database_name process_id connection_from session_id session_line_num ' +
        'command_tag session_start_time virtual_transaction_id transaction_id error_severity ' +
        'sql_state_code message detail hint internal_query internal_query_pos context query ' +
        'query_pos location application_name backend_type leader_pid query_id',
    },
    remark: 'Postgres logs no statement that is quicker than its log_min_duration_statement.',
  },
  {
    name: "Snowflake's query history",
    signs: ['queued_overload_time', 'total_elapsed_time warehouse_name'],
    columns: {
      submitted: 'start_time',
      duration: 'total_elapsed_time',
      wait: 'queued_overload_time queued_provisioning_time queued_repair_time',
      run: 'execution_time',
      end: 'end_time',
      groups: 'role_name',
      engine: 'warehouse_name',
    },
    unit: 'ms',
    leftOut: [
      [notEnded, { execution_status: /^(running|queued|blocked|resuming)/i }],
      ['that ran on no warehouse', { warehouse_size: empty, queued_overload_time: zeroOrEmpty }],
    ],
    neverRan: { execution_status: /^fail/i, execution_time: zero, queued_overload_time: aboveZero },
  },
  {
    name: "Redshift's SYS_QUERY_HISTORY",
    signs: ['user_id queue_time elapsed_time', 'query_id queue_time elapsed_time'],
    columns: {
      submitted: 'start_time',
      duration: 'elapsed_time',
      wait: 'queue_time',
      end: 'end_time',
      user: 'username user_name usename user_id',
    },
    unit: 'us',
    isUtc: true,
    leftOut: [
      [notEnded, { status: /^(planning|queued|running|returning)$/ }],
      [cached, { result_cache_hit: yes }],
    ],
    neverRan: { status: /^(cancel|fail)/, execution_time: zero, queue_time: aboveZero },
  },
  {
    name: "Redshift's STL_WLM_QUERY",
    signs: ['total_exec_time queue_start_time'],
    columns: {
      submitted: 'queue_start_time',
      run: 'total_exec_time',
      user: 'usename userid',
      slots: 'slot_count',
    },
    unit: 'us',
    isUtc: true,
  },
  {
    name: 'Redset',
    signs: ['arrival_timestamp execution_duration_ms'],
    columns: {
      submitted: 'arrival_timestamp',
      run: 'execution_duration_ms',
      user: 'user_id',
      engine: 'instance_id',
    },
    isUtc: true,
    leftOut: [[cached, { was_cached: yes }]],
  },
  {
    name: "BigQuery's jobs",
    signs: ['creation_time user_email', 'creation_time total_slot_ms', 'statistics.creationTime'],
    columns: {
      submitted: 'creation_time statistics.creationTime',
      start: 'start_time statistics.startTime',
      end: 'end_time statistics.endTime',
      user: 'user_email',
      queryType: 'statement_type statistics.query.statementType',
      engine: 'reservation_id statistics.reservation_id',
    },
    isUtc: true,
    leftOut: [
      [notEnded, { state: /^(PENDING|RUNNING)$/ }],
      ['that are not queries', { job_type: /^(LOAD|EXTRACT|COPY)$/ }],
      ['that are not queries', { 'configuration.jobType': /^(LOAD|EXTRACT|COPY)$/ }],
      [scripts, { statement_type: /^SCRIPT$/ }],
      [scripts, { 'statistics.query.statementType': /^SCRIPT$/ }],
    ],
  },
  {
    name: "Databricks's query history",
    signs: ['waiting_at_capacity_duration_ms', 'executed_by', 'statement_id total_duration_ms'],
    columns: {
      submitted: 'start_time',
      duration: 'total_duration_ms',
      wait: 'waiting_at_capacity_duration_ms waiting_for_compute_duration_ms',
      run: 'execution_duration_ms',
      end: 'end_time',
      user: 'executed_by',
      queryType: 'statement_type',
      source: 'client_application',
      engine: 'compute.warehouse_id warehouse_id',
    },
    leftOut: [[cached, { from_result_cache: yes }]],
    neverRan: {
      execution_status: /^(CANCELED|FAILED)$/,
      execution_duration_ms: zeroOrEmpty,
      waiting_at_capacity_duration_ms: aboveZero,
    },
  },
  {
    name: "Athena's query executions",
    signs: ['Status.SubmissionDateTime'],
    columns: {
      submitted: 'Status.SubmissionDateTime',
      duration: 'Statistics.TotalExecutionTimeInMillis',
      wait: 'Statistics.QueryQueueTimeInMillis',
      run: 'Statistics.EngineExecutionTimeInMillis',
      end: 'Status.CompletionDateTime',
      queryType: 'StatementType',
      engine: 'WorkGroup',
    },
    leftOut: [[notEnded, { 'Status.State': /^(QUEUED|RUNNING)$/ }]],
    neverRan: {
      'Status.State': /^CANCELLED$/,
      'Statistics.EngineExecutionTimeInMillis': zeroOrEmpty,
    },
  },
  {
    name: "ClickHouse's system.query_log",
    signs: ['query_start_time', 'event_time'].flatMap((time) => [
      `query_duration_ms ${time}`,
      `query_duration_ms ${time}_microseconds`,
    ]),
    columns: {
      submitted: 'query_start_time_microseconds query_start_time',
      run: 'query_duration_ms',
      end: 'event_time_microseconds event_time',
      queryType: 'query_kind',
      source: 'client_name http_user_agent',
      tag: 'log_comment',
    },
    leftOut: [
      ['that only announce a query', { type: /^(QueryStart|1)$/ }],
      ['that failed before they began', { type: /^(ExceptionBeforeStart|3)$/ }],
      ['that are parts of a distributed query', { is_initial_query: /^(0|false)$/i }],
    ],
  },
];
