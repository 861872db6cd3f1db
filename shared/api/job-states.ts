export const outcomes = ['completed', 'failed', 'canceled'] as const;

export const jobStates = ['queued', 'running', ...outcomes, 'rejected'] as const;
