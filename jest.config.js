// Tests import the built package by its name, as a host does. `npm test` builds it first.
// What Jest loads outside a test ends in .mts, which makes it use import().
export default {
  roots: ['<rootDir>/test'],
  modulePathIgnorePatterns: ['<rootDir>/test/bench'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': './test/support/strip-types.mts' },
  globalSetup: './test/support/global-setup.mts',
  globalTeardown: './test/support/global-teardown.mts',
  setupFilesAfterEnv: ['./test/support/cleanup-hook.ts'],
  reporters: ['default', './test/support/tally-reporter.mts'],
  testTimeout: 90_000,
  // Tests mostly wait for the database, so more of them than cores can run at once.
  maxWorkers: 3,
};
