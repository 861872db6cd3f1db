import type { Syntax } from '../masking/literals/text-tokens.ts';

/**
 * What the text in a field is, by the field's name.
 *
 * - `id`: kept if it has the form of a UUID or a version.
 * - `json-plan`, `json-options`: JSON held in a string, which stays JSON.
 * - `encoded`: dropped, since it cannot be read.
 * - `data`: the user's own, so every text and number below it is masked.
 * - `unknown`: each text is masked whole.
 */
export type FieldKind =
  Syntax | 'id' | 'json-plan' | 'json-options' | 'encoded' | 'data' | 'unknown';

const fieldsByKind: Record<FieldKind, string> = {
  sql: 'query sql ruleContent',
  plan: `plan plannerDump relInfoMap normalizedQueryPlans normalizedPlans optimizedPlan substitutions
    namedExpression`,
  prose: `error verboseError cancelReason message originalMessage exceptionClass stackTrace context
    phaseName name kind type resource ruleAction queryType clientType queryLabel errorOrigin tag label
    logger thread string_val wouldWaitFor filePath operationType className methodName fileName`,
  name: `user address errorNode nodeTag application datasetPath queueName ruleName engineName host
    queue capacity rule engine holder node first last email deployment heldBy`,
  id: `errorId queueId ruleId dremioVersion version versionQualifier layoutId materializationId
    externalId leaseId`,
  'json-plan': 'jsonPlan',
  'json-options': 'nonDefaultOptionsJSON',
  encoded: 'serializedPlan batchSchema fullSchema accelerationDetails optimizedPlanBytes',
  data: 'metadata',
  // These hold numbers or structure. They are listed so that their own names are never masked.
  unknown: `id part1 part2 start end foreman state totalFragments finishedFragments fragmentProfile
    planningStart planningEnd prepareId clientInfo planPhases accelerationProfile datasetProfile
    nodeProfile operatorTypeMetricsMap resourceSchedulingProfile commandPoolWaitMillis stateList
    numPlanCacheUsed numJoinsInUserQuery numJoinsInFinalPrel contextInfo cancelStartTime userPort
    fabricPort conduitPort roles sqlQuery javaExecutor master startTime endTime maxDirectMemory
    availableCores majorFragmentId minorFragmentProfile nodePhaseProfile phaseWeight endpoint
    minorFragmentId operatorProfile memoryUsed maxMemoryUsed maxIncomingMemoryUsed lastUpdate
    lastProgress firstRun numRuns runDuration setupDuration finishDuration sleepingDuration
    blockedDuration blockedOnUpstreamDuration blockedOnDownstreamDuration blockedOnMemoryDuration
    blockedOnSharedResourceDuration perResourceBlockedDuration category duration runQLoad numSlices
    numLongSlices numShortSlices recentSliceStartTime operatorId operatorType operatorSubtype
    inputProfile records batches schemas size setupNanos processNanos waitNanos metric metricId
    peakLocalMemoryAllocated longValue doubleValue details outputRecords outputBytes addedFiles
    removedFiles operatorState lastScheduleTime splitInfos slowIoInfos slowMetadataIoInfos
    runtimefilterDetailsInfos runtimefilterDetailsInfosInScan isPartitionedCoulmn metricsDef
    metricDef timeEnqueuedBeforeSubmitMs numberOfCores schedulingProperties queryCost
    resourceSchedulingStart resourceSchedulingEnd durationMillis sizeStats rulesBreakdownStats
    sizePerNode fragments majorId majorPortionSize minorPortionSize minorSpecificAttrs sharedAttrs
    accelerated numSubstitutions millisTakenGettingMaterializations millisTakenNormalizing
    millisTakenSubstituting layoutProfiles allowApproxStats majorVersion minorVersion patchVersion
    buildNumber errorType exception cause parsingError lineNumber isNativeMethod bool_val num_val
    float_val attempts attempt attemptCount waitMs runMs priority cost memoryLimitBytes reported
    direct timeLostMs levelValue findings failedAttempts sqlCut errorCut limit behindOthers
    limitsChanged`,
};

export const fieldKinds = new Map(
  Object.entries(fieldsByKind).flatMap(([kind, fields]) =>
    fields.split(/\s+/).map((field) => [field, kind as FieldKind] as const),
  ),
);
