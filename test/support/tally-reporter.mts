/** Names the skipped tests and ends the run with one line of totals. `.ci/run` makes a skipped test a failure. */
export default class TallyReporter {
  #skipped = [];

  onTestResult(_, { testResults }) {
    this.#skipped.push(...testResults.filter(({ status }) => status !== 'passed' && status !== 'failed'));
  }

  onRunComplete(_, { numPassedTests, numFailedTests, numRuntimeErrorTestSuites }) {
    const skipped = this.#skipped.length;
    if (skipped > 0) console.log(`\nSkipped:\n${this.#skipped.map(({ fullName }) => `  ${fullName}`).join('\n')}\n`);
    console.log(
      `${numPassedTests} passed, ${numFailedTests + numRuntimeErrorTestSuites} failed${skipped ? `, ${skipped} skipped` : ''}`,
    );
  }

  getLastError() {
    if (process.env.WORKQUEUE_FORBID_SKIPS && this.#skipped.length > 0) return new Error('Tests were skipped.');
  }
}
