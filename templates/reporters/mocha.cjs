// A plugin, since Mocha takes only one reporter, and that is the user's.
const { collect } = require('./report.cjs');

exports.mochaGlobalSetup = function report() {
  const tests = collect('mocha');
  const note = (outcome) => (test) => {
    // In a parallel run a test is a copy, which has its titles as one string.
    const titles = typeof test.titlePath === 'function' ? test.titlePath() : [test.fullTitle()];
    tests.push({ path: [test.file ?? '', ...titles], outcome, isWhole: test.type === 'hook' });
  };
  this.on('pass', note('passed')).on('fail', note('failed')).on('pending', note('skipped'));
};
