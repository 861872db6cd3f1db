import type { ProfileFormat } from '../api/profile-formats.ts';
import type { Syntax } from '../masking/literals/text-tokens.ts';

/**
 * What a field of an engine's own file holds, by the field's name. A text in a field that is not listed
 * is masked whole, unless it is a measure such as `1.91s`.
 *
 * - `own`: the engine's own word, id or time, which a program that reads the file depends on.
 * - `description`: a statement, or free text.
 * - `count`: a whole number as text. A program's own counter may hold any text there.
 * - `json`: JSON held in a string, which stays JSON.
 * - `opaque`: a part of a plan whose keys may be columns and whose numbers may be values.
 * - `settings`: values by the setting's name.
 * - `emptied`: samples of the data, or nothing that a reader needs.
 */
export type EngineField =
  Syntax | 'own' | 'description' | 'count' | 'json' | 'opaque' | 'settings' | 'emptied';

const trino = fields({
  own: `queryId, stageId, taskId, taskInstanceId, transactionId, nodeId, planNodeId, fragmentId, id, state,
    queryState, operatorType, @type, @class, type, step, scope, partitioning, function, exchangeType,
    distributionType, retryPolicy, queryType, joinType, protocolName, version, serverVersion, failureType,
    failureTask, sourceFragmentIds, remoteSources, partitionedSources, noMoreSplits, blockedReasons, digest,
    connectorName, functionKind, dynamicFilterId, createTime, executionStartTime, lastHeartbeat, endTime,
    start, firstStartTime, lastStartTime, lastEndTime, terminatingStartTime, schedulingComplete, timeZone,
    timezone, locale, errorCode, name, clientCapabilities, distribution`,
  sql: 'query, preparedQuery',
  plan: `root, descriptor, details, identifier, outputs, outputPartitioningScheme, partitioningScheme,
    fieldNames, types, routine`,
  prose: 'plan, message, failureMessage, stack, rule, userAgent, source',
  name: `user, originalUser, principal, authorization, catalog, catalogName, schema, schemaName, table,
    tableName, column, columns, resourceGroupId, connectorId, catalogHandle, serverAddress, failureHost,
    environment, self, uri`,
  json: 'jsonRepresentation, payload, jsonPlan, operatorSummaries, failuresJson, planNodeStatsAndCosts',
  opaque:
    'symbols, assignments, aggregations, windowFunctions, connectorHandle, connectorInfo, rows',
  settings: 'systemProperties, catalogProperties, sessionProperties, setSessionProperties',
  emptied:
    'symbolStatistics, variableStatistics, preparedStatements, addedPreparedStatements, columnDomains',
});

/** Postgres writes a plan's expressions as SQL, with every constant quoted or a number. */
const postgres = fields({
  own: `Node Type, Strategy, Partial Mode, Parent Relationship, Join Type, Scan Direction, Operation, Command,
    Sort Method, Sort Methods Used, Sort Space Type, Storage, Cache Mode, Conflict Resolution, Logged At`,
  sql: `Query Text, Output, Filter, Join Filter, One-Time Filter, Conflict Filter, Hash Cond, Merge Cond,
    Index Cond, Recheck Cond, TID Cond, Run Condition, Order By, Sort Key, Presorted Key, Group Key,
    Group Keys, Hash Key, Hash Keys, Cache Key, Function Call, Window, Remote SQL`,
  plan: 'Subplan Name',
  name: `Relation Name, Relation, Schema, Alias, Index Name, CTE Name, Function Name, Trigger Name,
    Constraint Name, Conflict Arbiter Indexes`,
  settings: 'Settings',
});

const duckdb = fields({
  own: 'operator_type, operator_name, type, name, annotation, Estimated Cardinality, Join Type, Type',
  sql: 'query_name, sql, extra-info',
  plan: 'extra_info',
  name: 'Table',
});

const spark = fields({
  own: `Event, Spark Version, App ID, Executor ID, Locality, Task Type, Reason, Result, name, id,
    metricType, Metadata, DeterministicLevel, Resource Name, Java Version, Scala Version,
    Class Name, spark.sql.execution.id, spark.sql.execution.root.id`,
  description: 'description, spark.job.description',
  plan: 'nodeName, physicalPlanDescription, simpleString, metadata',
  count: 'Update, Value',
  prose: `Name, errorMessage, Message, Description, Full Stack Trace, Failure Reason, Kill Reason, Loss Reason,
    Removed Reason, Stage Name, Callsite, Details, details, Declaring Class, Method Name, File Name`,
  name: 'User, Host',
  json: 'Scope',
  settings: 'Spark Properties, Properties, modifiedConfigs',
  emptied:
    'Classpath Entries, Hadoop Properties, System Properties, Metrics Properties, Log Urls, Attributes',
});

export const engineFields: Partial<Record<ProfileFormat, Map<string, EngineField>>> = {
  trino,
  postgres,
  duckdb,
  spark,
};

function fields(lists: Partial<Record<EngineField, string>>): Map<string, EngineField> {
  return new Map(
    Object.entries(lists).flatMap(([kind, names]) =>
      names.split(/,\s+/).map((name) => [name, kind as EngineField] as const),
    ),
  );
}
