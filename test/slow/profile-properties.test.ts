// The property tests of merging and masking, with more runs and longer texts than `npm test` gives them.
import { vi } from 'vitest';

process.env.SLUICE_TEST_RUNS ??= '15';
process.env.SLUICE_TEST_SIZE ??= '200000';

// A pattern that is quadratic must still run out of time.
vi.setConfig({ testTimeout: 120_000 });

await import('../profiles/merge.test.ts');
await import('../bundles/planted.test.ts');
await import('../bundles/redactor.test.ts');
await import('../masking/credentials.test.ts');
