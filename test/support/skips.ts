/** The only tests that CI may skip, by their names. */
const MAY_BE_SKIPPED = [
  // These two trackers are too large to install for every run.
  / > Task Master$/,
  / > Beads: /,
  // It takes minutes, and runs with ALL_CASES.
  /takes minimist 1\.2\.0/,
  // They check nothing: they make the recordings of a release.
  /^recording > /,
];

/** Makes a run of whole suites fail if it skipped a test, as it does where a program is missing. */
export default class FailOnSkips {
  onTestRunEnd(modules) {
    const skipped = modules
      .flatMap((module) => [...module.children.allTests('skipped')])
      .filter(({ fullName }) => !MAY_BE_SKIPPED.some((name) => name.test(fullName)));
    for (const { module, fullName } of skipped) console.error(`Skipped: ${module.relativeModuleId} > ${fullName}`);
    if (skipped.length === 0) return;
    console.error('Install what these tests need in .ci/run, or name them in test/support/skips.ts.');
    process.exitCode = 1;
  }
}
