import type { Clock } from '../../core/clock.ts';
import type { Gate } from './gate.ts';

const sampleEveryMs = 100;
const paceWindowMs = 5000;
const spurtMs = 500;
const keepBestPaceMs = 30_000;

interface Sample {
  at: number;
  departures: number;
}

interface Watched {
  gate: Gate;
  seenAt: number;
  seqSeenAt: number;
  /** Oldest first. */
  samples: Sample[];
  /** The shortest recent time between departures, averaged over at least `spurtMs`. */
  best?: { at: number; paceMs: number };
  listeners: Set<(gate: Gate) => void>;
}

/**
 * The latest that this process has seen of each gate. Every read and write shows it a snapshot, so
 * calls that are held open in one process learn from each other's work.
 */
export class GateWatch {
  readonly #clock: Clock;
  readonly #gates = new Map<string, Watched>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  show(gate: Gate): void {
    const now = this.#clock.now();
    const watched: Watched = this.#gates.get(gate.name) ?? {
      gate,
      seenAt: now,
      seqSeenAt: now,
      samples: [],
      listeners: new Set(),
    };
    if (gate.version < watched.gate.version) return;
    if (gate.seq !== watched.gate.seq) watched.seqSeenAt = now;
    this.#gates.set(gate.name, Object.assign(watched, { gate, seenAt: now }));
    if (now - (watched.samples.at(-1)?.at ?? 0) >= sampleEveryMs) sample(watched);
    for (const listener of watched.listeners) listener(gate);
  }

  /** The latest snapshot, if one has been seen that recently. */
  recent(name: string, maxAgeMs = Infinity): Gate | undefined {
    const watched = this.#gates.get(name);
    return watched && this.#clock.now() - watched.seenAt <= maxAgeMs ? watched.gate : undefined;
  }

  /** This snapshot, or a later one of the same gate. */
  newest(gate: Gate): Gate {
    const seen = this.recent(gate.name);
    return seen && seen.version > gate.version ? seen : gate;
  }

  /** For how long nothing has been seen to join the gate. */
  sameSeqForMs(name: string): number {
    const watched = this.#gates.get(name);
    return watched ? watched.seenAt - watched.seqSeenAt : 0;
  }

  /** The mean time between departures. It errs on the short side while few have been seen. */
  paceMs(name: string): number {
    const watched = this.#gates.get(name);
    const oldest = watched?.samples[0];
    return watched && oldest ? paceSince(oldest, watched) : 0;
  }

  /** The shortest recent time between departures: about what it would be if no slot stood idle. */
  bestPaceMs(name: string): number {
    return Math.min(this.#gates.get(name)?.best?.paceMs ?? Infinity, this.paceMs(name));
  }

  /** Whether the gate has been seen to let 25 or more leave each second. */
  isBrisk(name: string): boolean {
    const watched = this.#gates.get(name);
    const oldest = watched?.samples[0];
    if (!watched || !oldest || watched.seenAt - oldest.at < 1000) return false;
    return this.paceMs(name) <= 40;
  }

  /** Resolves after `timeoutMs`, or as soon as one of these gates is seen with news. */
  until(names: string[], isNews: (gate: Gate) => boolean, timeoutMs: number): Promise<void> {
    const audiences = names.flatMap((name) => this.#gates.get(name)?.listeners ?? []);
    return new Promise((resolve) => {
      const listener = (gate: Gate) => isNews(gate) && finish();
      const cancelTimer = this.#clock.after(timeoutMs, finish);
      for (const audience of audiences) audience.add(listener);

      function finish() {
        cancelTimer();
        for (const audience of audiences) audience.delete(listener);
        resolve();
      }
    });
  }
}

function sample(watched: Watched): void {
  const { gate, seenAt: now, best } = watched;
  watched.samples = watched.samples.filter(({ at }) => now - at < paceWindowMs);
  watched.samples.push({ at: now, departures: gate.departures });
  const from = watched.samples.findLast(({ at }) => now - at >= spurtMs);
  const paceMs = from ? paceSince(from, watched) : Infinity;
  if (!best || paceMs <= best.paceMs || now - best.at > keepBestPaceMs) {
    watched.best = { at: now, paceMs };
  }
}

function paceSince({ at, departures }: Sample, { gate, seenAt }: Watched): number {
  return (seenAt - at) / (gate.departures - departures + 1);
}
