import { controlHandler } from '../../functions/control/handler.ts';
import type { LocalEnvironment, LocalFunctions } from './local-functions.ts';

export function admissionFunctions({ platform }: LocalEnvironment): LocalFunctions {
  return { handlers: { control: controlHandler(platform) }, sweeps: {} };
}
