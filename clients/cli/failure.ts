import { messageOf } from '../sdk/errors.ts';
import { note } from './terminal.ts';

/** What `sluice run` exits with in place of its command's code. */
export const runExitCodes = { notAdmitted: 75, lost: 76, wrongRequest: 125 };

/** A fault that ends the program with an exit code of its own. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode = 1, options?: ErrorOptions) {
    super(message, options);
    this.exitCode = exitCode;
  }
}

export function reportFailure(error: unknown): void {
  for (const line of messageOf(error).trimEnd().split('\n')) note(line);
  if (process.env.SLUICE_DEBUG) console.error(error);
  process.exitCode = error instanceof Failure ? error.exitCode : 1;
}
