// Tests import the built package by its name, as a host does. `npm test` builds it first.
export default {
  roots: ['<rootDir>/test'],
  modulePathIgnorePatterns: ['<rootDir>/test/bench'],
  transform: {},
  globalSetup: './test/support/global-setup.js',
  globalTeardown: './test/support/global-teardown.js',
  setupFilesAfterEnv: ['./test/support/cleanup-hook.js'],
  reporters: ['default', './test/support/tally-reporter.js'],
  testTimeout: 90_000,
  // Tests mostly wait for the database, so more of them than cores can run at once.
  maxWorkers: 3,
};
