/** A refusal that the caller can act on. The HTTP layer turns it into `application/problem+json`. */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly code: ProblemCode;
  readonly status: number;

  /** `detail` names the cause and says what to do. It is sent and logged, so it holds no secret. */
  constructor(code: ProblemCode, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.code = code;
    this.status = problemStatus[code];
  }
}

/** Every error code of the API, with its HTTP status. Codes are stable; details are not. */
export const problemStatus = {
  'invalid-request': 400,
  'unknown-queue': 400,
  'invalid-profile': 400,
  unauthenticated: 401,
  forbidden: 403,
  'rejected-by-rule': 403,
  'downloads-forbidden': 403,
  'not-found': 404,
  'job-conflict': 409,
  'holder-conflict': 409,
  'config-managed': 409,
  'engine-registered': 409,
  'queue-busy': 409,
  superseded: 409,
  released: 410,
  'lease-expired': 410,
  'queue-timeout': 410,
  'runtime-exceeded': 410,
  revoked: 410,
  'session-expired': 410,
  'bundle-expired': 410,
  'stale-config': 412,
  'lease-granted': 412,
  'too-large': 413,
  'precondition-required': 428,
  'queue-full': 429,
  'engine-limit': 429,
  internal: 500,
  unavailable: 503,
  'newer-format': 503,
} as const;

export type ProblemCode = keyof typeof problemStatus;
