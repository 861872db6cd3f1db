import type { Clock } from '../core/clock.ts';
import type { Gate } from './gate.ts';

const sampleEveryMs = 100;
const paceWindowMs = 5000;

interface Watched {
  gate: Gate;
  seenAt: number;
  seqSeenAt: number;
  /** Oldest first. */
  samples: { at: number; departures: number }[];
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
    const watched = this.#gates.get(gate.name) ?? {
      gate,
      seenAt: now,
      seqSeenAt: now,
      samples: [],
      listeners: new Set(),
    };
    if (gate.version < watched.gate.version) return;
    if (gate.seq !== watched.gate.seq) watched.seqSeenAt = now;
    this.#gates.set(gate.name, Object.assign(watched, { gate, seenAt: now }));
    if (now - (watched.samples.at(-1)?.at ?? 0) >= sampleEveryMs) {
      watched.samples = watched.samples.filter(({ at }) => now - at < paceWindowMs);
      watched.samples.push({ at: now, departures: gate.departures });
    }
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

  /** About how long lies between two departures. With little seen, it errs on the short side. */
  paceMs(name: string): number {
    const watched = this.#gates.get(name);
    const oldest = watched?.samples[0];
    if (!watched || !oldest) return 0;
    return (watched.seenAt - oldest.at) / (watched.gate.departures - oldest.departures + 1);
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
