import { defineConfig } from 'vitest/config';
import quick from './vitest.config.ts';

/** The checks that need more than Node: a browser, Java, a package install or sample files. */
export default defineConfig({
  test: {
    ...quick.test,
    include: ['test/slow/**/*.test.ts'],
    exclude: [],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 1,
    isolate: true,
  },
});
