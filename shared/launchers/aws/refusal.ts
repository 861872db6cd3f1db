import { storeProblem } from '../../aws/client-options.ts';
import { LaunchRefused } from '../launcher.ts';

/** Throws the error of a start. After throttling, a 5xx or a lost reply, the same call is made again. */
export function throwStartError(error: Error): never {
  const isFinal = storeProblem(error) === error;
  throw isFinal
    ? new LaunchRefused(`AWS refused the launch. ${error.name}: ${error.message}`)
    : error;
}
