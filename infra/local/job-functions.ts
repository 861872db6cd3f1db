import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';

export function jobFunctions(_: LocalEnvironment): LocalFunctions {
  return { handlers: {}, sweeps: {} };
}
