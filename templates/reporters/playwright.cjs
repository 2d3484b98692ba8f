const { collect } = require('./report.cjs');

const OUTCOMES = { expected: 'passed', flaky: 'passed', unexpected: 'failed', skipped: 'skipped' };

module.exports = class {
  printsToStdio() {
    return false;
  }

  onBegin(_config, suite) {
    this.suite = suite;
  }

  onEnd() {
    const tests = collect('playwright');
    for (const test of this.suite?.allTests() ?? [])
      tests.push({ path: test.titlePath(), outcome: OUTCOMES[test.outcome()] });
  }
};
