import { messageOf } from '../sdk/errors.ts';
import { note } from './terminal.ts';

/** A fault that ends the program with an exit code of its own. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

export function reportFailure(error: unknown): void {
  for (const line of messageOf(error).trimEnd().split('\n')) note(line);
  if (process.env.SLUICE_DEBUG) console.error(error);
  process.exitCode = error instanceof Failure ? error.exitCode : 1;
}
