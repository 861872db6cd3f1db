import { defineConfig } from 'vitest/config';
import slow from './vitest.slow.config.ts';

/** The checks on real query engines, which run one file at a time. */
export default defineConfig({
  test: { ...slow.test, include: ['test/engines/**/*.test.ts'] },
});
