import type { Task } from '../core/task.ts';
import type { RunDefinition } from '../store/definition.ts';
import type { Facts } from '../store/facts.ts';
import { findProgram } from '../system/process/find.ts';
import { programsIn } from '../system/shell.ts';
import { readGates } from './config.ts';
import { detectTestCommand } from './detect.ts';

export interface Commands {
  gates: string[];
  /** The `--test-cmd`, given or detected. */
  suite: string | null;
}

/** The commands that hold for every task. They are read afresh, so a person's change to the gates is taken up. */
export function commandsOf(definition: RunDefinition, facts?: Pick<Facts, 'suite'>): Commands {
  const gates = readGates(definition.origin, definition.given);
  // A component must keep the whole suite green only if it was green before the build began.
  if (definition.child && !definition.child.suiteGreen) return { gates, suite: null };
  return {
    gates,
    suite: definition.options.testCmd ?? (facts?.suite.empty ? null : usableTestCommand(definition.workdir)),
  };
}

function usableTestCommand(workdir: string): string | null {
  const detected = detectTestCommand(workdir);
  return detected && programsIn(detected).every((program) => findProgram(program)) ? detected : null;
}

export function nothingCanCheck(tasks: readonly Task[], { gates, suite }: Commands): boolean {
  return !suite && gates.length === 0 && !tasks.some(({ validation, judge }) => validation || judge);
}
