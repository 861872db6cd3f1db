import { hash } from 'node:crypto';

/**
 * A fingerprint lets a job know a secret again in a later request, without keeping the secret. It
 * is `ANCHOR.LENGTH.HASH`: a short hash of the secret's start, its length, and a hash of the whole
 * that is salted with the job's id. It lets a reader test guesses, so it must never leave the table.
 */
export function fingerprintsOf(jobId: string, secrets: string[]): string[] {
  return secrets
    .filter(({ length }) => length <= maxSecretLength)
    .map((secret) => fingerprintOf(jobId, secret));
}

/** Finds in a text the secrets that a job's requests have held. */
export type SecretFinder = (text: string) => string[];

/** It hashes a piece of the text only where a secret's anchor occurs, so it reads the text once. */
export function secretFinder(job: { jobId: string; fingerprints?: string[] }): SecretFinder {
  const fingerprints = new Set(job.fingerprints);
  if (fingerprints.size === 0) return () => [];
  const lengthsByAnchor = new Map<number, Set<number>>();
  // This turns most places away at less cost than the map.
  const mayBeAnchor = new Uint8Array(4096);
  for (const fingerprint of fingerprints) {
    const [anchor = 0, length = 0] = fingerprint.split('.', 2).map(Number);
    lengthsByAnchor.set(anchor, (lengthsByAnchor.get(anchor) ?? new Set<number>()).add(length));
    mayBeAnchor[anchor >> 6] = 1;
  }
  return (text) => {
    const found = new Set<string>();
    for (let at = 0, anchor = 0; at < text.length; at++) {
      anchor = roll(anchor, text.charCodeAt(at));
      if (!mayBeAnchor[anchor >> 6]) continue;
      const start = at + 1 - anchorLength;
      for (const length of lengthsByAnchor.get(anchor) ?? []) {
        const piece = text.slice(start, start + length);
        if (!found.has(piece) && fingerprints.has(fingerprintOf(job.jobId, piece)))
          found.add(piece);
      }
    }
    return [...found];
  };
}

/** Each place that might hold a secret costs a hash of its length. */
const maxSecretLength = 1024;

/** An anchor is a running hash of the last 6 characters. No secret that is tracked is shorter. */
const anchorLength = 6;
const roll = (anchor: number, code: number) =>
  ((anchor << 3) ^ (Math.imul(code, 0x9e3779b1) >>> 14)) & 0x3ffff;

function fingerprintOf(jobId: string, secret: string): string {
  let anchor = 0;
  for (let at = 0; at < anchorLength; at++) anchor = roll(anchor, secret.charCodeAt(at));
  return `${anchor}.${secret.length}.${hash('sha256', `${jobId} ${secret}`).slice(0, 8)}`;
}
