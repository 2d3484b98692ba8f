/** How a shell, Python, Cargo, uv, Poetry, npx, pnpm and Yarn say that they have no such program. */
const NOT_INSTALLED = [
  /^(?:\S*sh|make(?:\[\d+\])?): (?:(?:line )?\d+: )?([\w-]+): (?:(?:command )?not found|No such file or directory)$/m,
  /^\S*python[\d.]*: No module named ([\w-]+)$/m,
  /^error: (?:no such command: |Failed to spawn: |'cargo-)`?([\w-]+)/m,
  /\bCommand (?:not found: |")([\w-]+)(?:" not found|$)/m,
  /npx canceled due to missing packages.*?\["([\w@/-]+)@/,
];
const TEST_RUNNER = /^(pytest|vitest|jest|mocha|ava|tap|playwright|c8|nyc|tsx|nextest|rspec|phpunit)$/;

/** The program that a failed command did not find, if that is why it failed. */
export function missingProgramIn(output: string): string | null {
  return NOT_INSTALLED.map((pattern) => pattern.exec(output)?.[1]).find(Boolean) ?? null;
}

/** The same for a test command. Any other program that it lacks may be what the plan builds. */
export function missingRunnerIn(output: string): string | null {
  const program = missingProgramIn(output);
  return program && TEST_RUNNER.test(program) ? program : null;
}
