import { defineConfig } from 'vitest/config';

// The scripts in package.json choose the folders.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/setup.ts',
    reporters: ['default', ...(process.env.FAIL_ON_SKIPS ? ['./test/support/skips.ts'] : [])],
    // These only end a test that hangs. No test asserts a speed.
    testTimeout: 180_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
    maxConcurrency: 2,
  },
});
