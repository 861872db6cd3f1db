// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Trino's own templates
// The settings of three public files, from the repositories that each is named after.

export const eachUser = '${USER}';

export const group = (name, hardConcurrencyLimit, maxQueued, more = {}, subGroups = undefined) => ({
  name,
  hardConcurrencyLimit,
  maxQueued,
  ...more,
  ...(subGroups && { subGroups }),
});

const memory = (percent, more = {}) => ({ softMemoryLimit: `${percent}%`, ...more });
const weight = (schedulingWeight) => ({ schedulingWeight });
const evenly = (amount) => ({ ...weight(amount), schedulingPolicy: 'weighted_fair' });
const jmx = { jmxExport: true };
const lottery = { schedulingPolicy: 'weighted', ...jmx };

/** The example in the manual of trinodb/trino. */
export const trinoExample = {
  rootGroups: [
    group('global', 100, 1000, memory(80, { softPhysicalDataScanLimit: '50TB', ...lottery }), [
      group('data_definition', 5, 100, memory(10, weight(1))),
      group('adhoc', 50, 1, memory(10, weight(10)), [
        group('other', 2, 1, memory(10, evenly(10)), [
          group(eachUser, 1, 100, memory(10, { softPhysicalDataScanLimit: '10GB' })),
        ]),
        group('bi-${toolname}', 10, 100, memory(10, evenly(10)), [
          group(eachUser, 3, 10, memory(10)),
        ]),
      ]),
      group('pipeline', 45, 100, memory(80, { ...weight(1), ...jmx }), [
        group('pipeline_${USER}', 5, 100, memory(50)),
      ]),
    ]),
    group('admin', 50, 100, memory(100, { schedulingPolicy: 'query_priority', ...jmx })),
  ],
  selectors: [
    ...['user', 'originalUser', 'authenticatedUser'].map((key) => ({
      [key]: 'bob',
      group: 'admin',
    })),
    { userGroup: 'admin', group: 'admin' },
    { source: '.*pipeline.*', queryType: 'DATA_DEFINITION', group: 'global.data_definition' },
    { source: '.*pipeline.*', group: 'global.pipeline.pipeline_${USER}' },
    {
      source: 'jdbc#(?<toolname>.*)',
      clientTags: ['hipri'],
      group: 'global.adhoc.bi-${toolname}.${USER}',
    },
    { group: 'global.adhoc.other.${USER}' },
  ],
  cpuQuotaPeriod: '1h',
  physicalDataScanQuotaPeriod: '1h',
};

const metadata = 'metadataQueriesSkipTheQueue';

/** jefflester/minitrino. */
export const minitrino = {
  rootGroups: [
    group('admin', 100, 100, memory(100, jmx)),
    group(metadata, 100, 100, memory(5, jmx)),
    group('global', 20, 20, memory(100, lottery), [
      group('systemMetadata', 10, 10, memory(80, evenly(90)), [group(eachUser, 5, 5, memory(80))]),
      group('systemRuntime', 1, 1, memory(20, evenly(10)), [group(eachUser, 1, 1, memory(80))]),
      group('other', 5, 10, memory(40, { ...evenly(1), ...jmx }), [
        group(eachUser, 5, 10, memory(10)),
      ]),
    ]),
  ],
  selectors: [
    { user: 'admin|cachesvc', group: 'admin' },
    { userGroup: 'clusteradmins', group: 'admin' },
    { userGroup: 'metadata-users', group: 'global.systemMetadata.${USER}' },
    { userGroup: 'platform-users', group: 'global.systemRuntime.${USER}' },
    ...['DESCRIBE', 'EXPLAIN', 'DATA_DEFINITION'].map((type) => ({
      queryType: type,
      group: metadata,
    })),
    { group: 'global.other.${USER}' },
  ],
  cpuQuotaPeriod: '1h',
};

/** kenstott/provisa. */
export const provisa = {
  rootGroups: [
    group('global', 100, 1000, memory(80, { schedulingPolicy: 'fair' }), [
      group('tenant-${USER}', 10, 100, memory(20, { schedulingPolicy: 'fair' })),
      group('system', 5, 50, memory(10)),
    ]),
  ],
  selectors: [{ user: 'system', group: 'global.system' }, { group: 'global.tenant-${USER}' }],
};
