import { hash } from 'node:crypto';

/**
 * A short, stable stand-in for a text, 6 bits to a character, from `A-Z a-z 0-9 - _`.
 *
 * Stored keys are made of these, so the algorithm is part of the data format.
 */
export function digest(text: string, length: number): string {
  return hash('sha256', text, 'base64url').slice(0, length);
}
