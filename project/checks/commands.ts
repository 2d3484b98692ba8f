import { distinct } from '../../core/lists.ts';
import type { Task } from '../../core/tasks/task.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { findProgram } from '../../system/process/find.ts';
import { programsIn } from '../../system/shell.ts';
import { readGates } from '../settings/config.ts';
import { Survey } from '../survey/index.ts';

export interface Commands {
  gates: string[];
  /** The `--test-cmd`, given or detected. */
  suite: string | null;
}

/** Of the person's folder, or of a checkout. */
export function surveyOf({ workdir, repo }: Pick<RunDefinition, 'workdir' | 'repo'>): Survey {
  return new Survey(workdir, repo.root);
}

/** The commands that hold for every task. They are read afresh, so a person's change to the gates is taken up. */
export function commandsOf(
  definition: RunDefinition,
  checks?: Readonly<Checks>,
  survey = surveyOf(definition),
): Commands {
  const { child, learned, options } = definition;
  const given = readGates(definition.workdir, definition.given) ?? learned.gates;
  const gates = given.filter((gate) => !checks?.waivedGates.includes(gate));
  // A suite that was red before a build began can hold a component to something only if it names its tests.
  if (child && !child.suiteGreen && !learned.startTests) return { gates, suite: null };
  if (options.testCmd) return { gates, suite: options.testCmd };
  const tests = checks?.suite.empty ? [] : detectedTests(definition, survey);
  const undetected = checks?.greenTests.filter((command) => !tests.includes(command)) ?? [];
  return { gates: distinct([...gates, ...undetected]), suite: tests.join(' && ') || null };
}

/** The test commands of the repository's projects that can run here. */
export function detectedTests(definition: RunDefinition, survey = surveyOf(definition)): string[] {
  return survey.tests.filter(
    (command) => canRun(definition, survey, command) && !definition.learned.testsLeftOut.includes(command),
  );
}

/** The project's own checks, which become gates if they are green at the start. None if the user has given gates. */
export function candidateGates(definition: RunDefinition, survey = surveyOf(definition)): string[] {
  if (readGates(definition.workdir, definition.given)) return [];
  return survey.checks.filter(
    (command) => canRun(definition, survey, command) && command !== definition.options.testCmd,
  );
}

/** Says which of the project's checks are no gates because their programs are not on PATH, if any. */
export function describeUninstalledChecks(definition: RunDefinition, survey: Survey): string | null {
  const checks = readGates(definition.workdir, definition.given) ? [] : survey.checks;
  const missing = checks.filter((command) => !canRun(definition, survey, command));
  return missing.length > 0 ? `not installed here, and so no gates: ${missing.join('; ')}` : null;
}

/** A container has a PATH of its own. */
function canRun({ options }: RunDefinition, { searchPath }: Survey, command: string): boolean {
  return Boolean(options.devcontainer) || programsIn(command).every((program) => findProgram(program, searchPath));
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
