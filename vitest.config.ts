import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/setup/order.js';

const HEAVY = 'test/**/*.heavy.test.ts';
const patience = { expect: { poll: { timeout: 60_000 } }, testTimeout: 120_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: [HEAVY], ...patience } },
      { test: { name: 'heavy', include: [HEAVY], ...patience } },
    ],
    globalSetup: 'test/setup/global.ts',
    // Most tests wait on a container or an agent, so more workers than cores finish sooner. They share one daemon.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: LongestFirst },
    teardownTimeout: 60_000,
  },
});
