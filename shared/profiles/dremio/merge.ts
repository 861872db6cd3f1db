import type { JsonObject } from '../json/exact-json.ts';
import { amountOf, numberOf, objectOf, objectsOf, textOf } from '../json/fields.ts';
import { type ExecutorReport, hasFinished, type Profile } from './profile.ts';

interface Phase {
  /** The base's own entry for it. */
  base?: JsonObject;
  threads: Map<number, JsonObject>;
  nodes: JsonObject[];
  weight?: number;
}

/**
 * Adds executors' reports to the coordinator's profile, by Dremio's rules. Unlike Dremio's, the
 * result does not depend on the order of the reports: lists are sorted, and a thread or a node that
 * is listed twice is kept once. The caller passes reports in a fixed order, which breaks ties.
 */
export function mergeProfile(base: Profile, reports: ExecutorReport[]): Profile {
  if (reports.length === 0) return base;
  const sorted = reports.toSorted(byEndpoint);
  const phases = collectPhases(base, sorted);
  const threads = phases.flatMap((phase) => [...phase.threads.values()]);
  return {
    ...base,
    totalFragments: Math.max(amountOf(base.totalFragments), threads.length),
    finishedFragments: threads.filter(hasFinished).length,
    fragmentProfile: phases.map(phaseProfile),
    nodeProfile: withNodes(base.nodeProfile, sorted.map(nodeProfile)),
  };
}

function collectPhases(base: Profile, reports: ExecutorReport[]): Phase[] {
  const phases: Phase[] = [];
  const phaseOf = ({ majorFragmentId }: JsonObject): Phase => {
    const id = amountOf(majorFragmentId);
    while (phases.length <= id) phases.push({ threads: new Map(), nodes: [] });
    return phases[id] as Phase;
  };
  for (const entry of objectsOf(base.fragmentProfile)) {
    const phase = phaseOf(entry);
    phase.base = entry;
    for (const [index, thread] of objectsOf(entry.minorFragmentProfile).entries()) {
      addThread(phase, numberOf(thread.minorFragmentId) ?? index, thread);
    }
  }
  for (const { endpoint, nodeStatus, fragments } of reports) {
    for (const status of objectsOf(objectOf(nodeStatus).phaseStatus)) {
      const phase = phaseOf(status);
      const weight = numberOf(status.phaseWeight) ?? -1;
      if (weight >= 0) phase.weight ??= weight;
      phase.nodes.push({ endpoint, maxMemoryUsed: status.maxMemoryUsed });
    }
    for (const fragment of objectsOf(fragments)) {
      const [handle, thread] = [objectOf(fragment.handle), objectOf(fragment.profile)];
      const phase = phaseOf(handle);
      const id = numberOf(handle.minorFragmentId ?? thread.minorFragmentId);
      addThread(phase, id ?? -1 - phase.threads.size, thread);
    }
  }
  return phases;
}

/** Of two reports of one thread, the one that has got further counts. */
function addThread({ threads }: Phase, id: number, thread: JsonObject): void {
  const known = threads.get(id);
  const lead = known
    ? Number(hasFinished(thread)) - Number(hasFinished(known)) ||
      amountOf(thread.lastUpdate) - amountOf(known.lastUpdate)
    : 0;
  if (lead >= 0) threads.set(id, thread);
}

function phaseProfile({ base, threads, nodes, weight }: Phase, id: number): JsonObject {
  return {
    ...base,
    majorFragmentId: id,
    minorFragmentProfile: [...threads].sort(([a], [b]) => a - b).map(([, thread]) => thread),
    nodePhaseProfile: withNodes(base?.nodePhaseProfile, nodes),
    ...(weight && { phaseWeight: weight }),
  };
}

function nodeProfile({ endpoint, nodeStatus }: ExecutorReport): JsonObject {
  const { maxMemoryUsed, timeEnqueuedBeforeSubmitMs, numberOfCores } = objectOf(nodeStatus);
  return { endpoint, maxMemoryUsed, timeEnqueuedBeforeSubmitMs, numberOfCores };
}

/** What an executor says of its node replaces what the base lists for it. */
function withNodes(listed: unknown, reported: JsonObject[]): JsonObject[] {
  const replaced = new Set(reported.map(endpointKey));
  const kept = objectsOf(listed).filter((node) => !replaced.has(endpointKey(node)));
  return [...kept, ...reported].sort(byEndpoint);
}

function endpointKey({ endpoint }: JsonObject): string {
  const { address, fabricPort } = objectOf(endpoint);
  return `${textOf(address) ?? ''} ${String(amountOf(fabricPort)).padStart(5)}`;
}

function byEndpoint(a: JsonObject, b: JsonObject): number {
  const [first, second] = [endpointKey(a), endpointKey(b)];
  return first < second ? -1 : Number(first > second);
}
