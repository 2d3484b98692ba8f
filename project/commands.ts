import { distinct } from '../core/lists.ts';
import type { Task } from '../core/task.ts';
import type { RunDefinition } from '../store/definition.ts';
import type { Facts } from '../store/facts.ts';
import { findProgram } from '../system/process/find.ts';
import { programsIn } from '../system/shell.ts';
import { readGates } from './config.ts';
import { Survey } from './survey/index.ts';

export interface Commands {
  gates: string[];
  /** The `--test-cmd`, given or detected. */
  suite: string | null;
}

export function surveyOf({ workdir, repo }: Pick<RunDefinition, 'workdir' | 'repo'>): Survey {
  return new Survey(workdir, repo.root);
}

/** The commands that hold for every task. They are read afresh, so a person's change to the gates is taken up. */
export function commandsOf(
  definition: RunDefinition,
  facts?: Pick<Facts, 'suite' | 'greenTests' | 'waivedGates'>,
): Commands {
  const { child, learned, options } = definition;
  const given = readGates(definition.origin, definition.given) ?? learned.gates;
  const gates = given.filter((gate) => !facts?.waivedGates.includes(gate));
  // A suite that was red before a build began can hold a component to something only if it names its tests.
  if (child && !child.suiteGreen && !learned.startTests) return { gates, suite: null };
  if (options.testCmd) return { gates, suite: options.testCmd };
  const tests = facts?.suite.empty ? [] : detectedTests(definition);
  const undetected = facts?.greenTests.filter((command) => !tests.includes(command)) ?? [];
  return { gates: distinct([...gates, ...undetected]), suite: tests.join(' && ') || null };
}

/** The test commands of the repository's projects that can run here. */
export function detectedTests(definition: RunDefinition): string[] {
  return surveyOf(definition).tests.filter(
    (command) => canRun(definition, command) && !definition.learned.testsLeftOut.includes(command),
  );
}

/** The project's own checks, which become gates if they are green at the start. None if the user has given gates. */
export function candidateGates(definition: RunDefinition): string[] {
  if (readGates(definition.origin, definition.given)) return [];
  return surveyOf(definition).checks.filter(
    (command) => canRun(definition, command) && command !== definition.options.testCmd,
  );
}

/** A container has a PATH of its own. */
function canRun({ options }: RunDefinition, command: string): boolean {
  return Boolean(options.devcontainer) || programsIn(command).every((program) => findProgram(program));
}

/** A linter that the engine found by itself says nothing about whether a task is done, so it does not count. */
export function nothingCanCheck(
  definition: RunDefinition,
  tasks: readonly Task[],
  { gates, suite }: Commands,
): boolean {
  const given = gates.filter((gate) => !definition.learned.gates.includes(gate));
  return !suite && given.length === 0 && !tasks.some(({ validation, judge }) => validation || judge);
}
