import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These install packages and take longest, so the others run beside them and not before them. */
const SLOW = /(agents|starting)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/setup.ts',
    // These only end a test that hangs. No test asserts a speed.
    testTimeout: 180_000,
    hookTimeout: 600_000,
    sequence: { sequencer: SlowFirst },
    maxWorkers: 2,
    maxConcurrency: 2,
  },
});
