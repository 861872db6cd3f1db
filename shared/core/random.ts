import { randomUUID } from 'node:crypto';

/** Randomness is passed in, so that services can be replayed from a seed. */
export interface Random {
  /** Uniform from 0, inclusive, to 1. Not for secrets. */
  fraction(): number;
  /** An id that nobody can guess, in the alphabet of ids. */
  id(): string;
}

export const systemRandom: Random = { fraction: Math.random, id: () => randomUUID() };
