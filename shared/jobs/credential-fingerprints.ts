import { hash } from 'node:crypto';

/** Of one job. */
export const maxFingerprints = 100;
/** Each place that might hold a secret costs a hash of its length. */
const maxSecretLength = 1024;

/** A running hash of the last 6 characters, which no tracked secret is shorter than. */
const anchorLength = 6;
const roll = (anchor: number, code: number) =>
  ((anchor << 3) ^ (Math.imul(code, 0x9e3779b1) >>> 14)) & 0x3ffff;

/**
 * Knows a job's secrets again in a later request, without keeping them. A fingerprint is a hash of
 * a secret's start, its length and a salted hash of the whole. It lets a reader test guesses, so it
 * must never leave the table.
 */
export class Fingerprints {
  /** Those that this request has added, for the caller to store. */
  readonly added: string[] = [];
  readonly #salt: string;
  readonly #stored: Set<string>;
  readonly #lengthsByAnchor = new Map<number, Set<number>>();
  /** Turns most places away at less cost than the map. */
  readonly #mayBeAnchor = new Uint8Array(4096);

  /** The salt is the job's id. */
  constructor(salt: string, stored: string[] = []) {
    this.#salt = salt;
    this.#stored = new Set(stored);
    for (const fingerprint of stored) {
      const [anchor = 0, length = 0] = fingerprint.split('.', 2).map(Number);
      const lengths = this.#lengthsByAnchor.get(anchor) ?? new Set();
      this.#lengthsByAnchor.set(anchor, lengths.add(length));
      this.#mayBeAnchor[anchor >> 6] = 1;
    }
  }

  get isEmpty(): boolean {
    return this.#stored.size === 0;
  }

  add(secret: string): void {
    if (secret.length > maxSecretLength) return;
    if (this.#stored.size + this.added.length >= maxFingerprints) return;
    const fingerprint = this.#of(secret);
    if (!this.#stored.has(fingerprint)) this.added.push(fingerprint);
  }

  /** The secrets of earlier requests that the text holds. */
  secretsIn(text: string): string[] {
    if (this.isEmpty) return [];
    const found = new Set<string>();
    for (let at = 0, anchor = 0; at < text.length; at++) {
      anchor = roll(anchor, text.charCodeAt(at));
      if (!this.#mayBeAnchor[anchor >> 6]) continue;
      const start = at + 1 - anchorLength;
      for (const length of this.#lengthsByAnchor.get(anchor) ?? []) {
        const piece = text.slice(start, start + length);
        if (!found.has(piece) && this.#stored.has(this.#of(piece))) found.add(piece);
      }
    }
    return [...found];
  }

  #of(secret: string): string {
    let anchor = 0;
    for (let at = 0; at < anchorLength; at++) anchor = roll(anchor, secret.charCodeAt(at));
    return `${anchor}.${secret.length}.${hash('sha256', `${this.#salt} ${secret}`).slice(0, 8)}`;
  }
}
