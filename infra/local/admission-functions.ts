import { allocateHandler } from '../../functions/allocate/handler.ts';
import { controlHandler } from '../../functions/control/handler.ts';
import { releaseHandler } from '../../functions/release/handler.ts';
import { renewHandler } from '../../functions/renew/handler.ts';
import type { Admission } from '../../shared/admission/admission.ts';
import type { LocalFunctions } from './local-functions.ts';

export function admissionFunctions(admission: Admission): LocalFunctions {
  return {
    handlers: {
      allocate: allocateHandler(admission),
      renew: renewHandler(admission),
      release: releaseHandler(admission),
      control: controlHandler(admission),
    },
    sweeps: { leases: admission.sweep },
  };
}
