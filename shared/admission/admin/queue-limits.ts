import type { LimitChange, QueueLimits } from '../../api/queue-routes.ts';
import { capacitiesOver } from '../../config/capacities.ts';
import { type Config, configSchema } from '../../config/config.ts';
import type { ConfigState } from '../../config/config-store.ts';
import type { StoredDocument } from '../../config/stored-document.ts';
import { parse } from '../../core/parse.ts';
import { Problem } from '../../core/problem.ts';
import { configWarnings } from '../../routing/config-warnings.ts';
import { findQueue } from './queue-status.ts';

const limitsOfQueue = ['limit', 'perUserLimit', 'maxQueued', 'maxQueuedPerUser'] as const;

/** Where a limit is in a document. */
interface Setting {
  section: 'queues' | 'capacities';
  name: string;
  key: (typeof limitsOfQueue)[number];
}

export function queueLimits(state: ConfigState, queue: string): QueueLimits {
  const { config, managed, author, savedAt } = state;
  findQueue(state, queue);
  const limits = [...settingsOf(config, queue)].map(([path, each]) => [path, read(config, each)]);
  return {
    limits: Object.fromEntries(limits),
    managed,
    author,
    savedAt: new Date(savedAt).toISOString(),
  };
}

export function limitWarnings({ config }: ConfigState, queue: string): string[] {
  const paths = [...settingsOf(config, queue).keys()];
  return configWarnings(config).filter((each) => paths.some((path) => each.startsWith(`${path}:`)));
}

/**
 * The document after these changes, with all that a later release has put in it. A limit that has its
 * new value already is no conflict, so a call may be repeated. If all have, there is no new document.
 */
export function withLimits(
  { config, later, author }: ConfigState,
  queue: string,
  changes: LimitChange[],
): StoredDocument | undefined {
  const settings = settingsOf(config, queue);
  const due = changes.flatMap(({ path, from, to }, index) => {
    const setting = settings.get(path);
    if (!setting) {
      const known = [...settings.keys()].join(', ');
      throw new Problem('invalid-request', `changes: each path must be one of ${known}.`);
    }
    if (changes.findIndex((each) => each.path === path) < index) {
      throw new Problem('invalid-request', `changes: ${path} is there twice.`);
    }
    if (to === null && setting.key === 'limit') {
      throw new Problem('invalid-request', `${path}: must be a number.`);
    }
    const value = read(config, setting);
    if (value === to) return [];
    if (value === from) return [{ setting, to }];
    const cause = `${path} is ${value ?? 'unset'} now, and no longer ${from ?? 'unset'}`;
    const advice = `${author} changed the configuration last. Read it again, and redo your change.`;
    throw new Problem('stale-config', `${cause}. ${advice}`);
  });
  if (due.length === 0) return undefined;
  const changed = (document: Config) =>
    due.reduce((each, { setting, to }) => written(each, setting, to), document);
  return {
    config: parse(configSchema, changed(config)),
    later: later && { ...later, whole: changed(later.whole) },
  };
}

/** By path: the queue's own limits, and then those of its capacities, from the innermost. */
function settingsOf(config: Config, queue: string): Map<string, Setting> {
  const settings: Setting[] = [
    ...limitsOfQueue.map((key) => ({ section: 'queues', name: queue, key }) as const),
    ...capacitiesOver(config, queue).map(
      (name) => ({ section: 'capacities', name, key: 'limit' }) as const,
    ),
  ];
  return new Map(settings.map((each) => [`${each.section}.${each.name}.${each.key}`, each]));
}

function read(config: Config, { section, name, key }: Setting): number | null {
  const limits: Partial<Record<Setting['key'], number>> = config[section][name] ?? {};
  return limits[key] ?? null;
}

function written(config: Config, { section, name, key }: Setting, value: number | null): Config {
  const limits: Record<string, unknown> = { ...config[section][name], [key]: value };
  if (value === null) delete limits[key];
  return { ...config, [section]: { ...config[section], [name]: limits } };
}
