import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';

export function poolFunctions(_: LocalEnvironment): LocalFunctions {
  return { handlers: {}, sweeps: {} };
}
