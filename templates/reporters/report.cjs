const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const folder = process.env.RALPH_TEST_REPORTS;

/** Where this process writes its report. The names sort by time. */
exports.fileFor = (runner) => join(folder, `${runner}-${Date.now()}-${process.pid}.json`);

/** Gives a list, which is written as the report when the process exits. */
exports.collect = (runner) => {
  const tests = [];
  process.on('exit', () => writeFileSync(exports.fileFor(runner), JSON.stringify({ tests })));
  return tests;
};
