import { join } from 'node:path';
import { listDirectory, readText } from '../../system/disk/files.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import { shipped } from '../../system/disk/shipped.ts';

export interface TestOutcome {
  /** Its file, groups and own name, as far as the runner gives them. */
  path: string[];
  outcome: 'passed' | 'failed' | 'skipped';
  /** It is about a file or package as such. */
  isWhole?: boolean;
}

/** A test command that is about to start. */
export interface TestSetup {
  /** The command, with the scripts behind it. */
  text: string;
  workdir: string;
  /** An empty folder for reports. */
  reports: string;
  /** The environment so far. */
  env: NodeJS.ProcessEnv;
  /** Its output goes to another command, so it must stay as it is. */
  isPiped: boolean;
}

/** A test command that has ended. */
export interface TestRun extends Pick<TestSetup, 'text' | 'workdir' | 'reports'> {
  /** Its output, without colours. */
  lines: readonly string[];
}

/** One test runner: how to have it name its tests, and how to read them. */
export interface Runner {
  name: string;
  /** Variables that make it report each test, and change nothing about which tests run or how they end. */
  env?(setup: TestSetup): Record<string, string> | null;
  /** Null if it did not run. */
  read(run: TestRun): TestOutcome[] | null;
  /** Lines that only `env` made it print. They are kept from agents and reviewers. */
  noise?: RegExp;
}

/** The folder of the small files that are loaded into runners. */
export const reportersFolder = (): string => shipped('templates', 'reporters');

/** For the runners that are Node.js programs and take no reporter from a variable. `preload.cjs` adds one. */
export function withPreload({ env, reports }: TestSetup): Record<string, string> {
  const flag = `--require ${JSON.stringify(join(reportersFolder(), 'preload.cjs'))}`;
  const { NODE_OPTIONS: options = '' } = env;
  return { NODE_OPTIONS: options.includes(flag) ? options : `${options} ${flag}`.trim(), RALPH_TEST_REPORTS: reports };
}

/** The reports whose names begin with a runner's, or null if there is none. One that cannot be read is an error. */
export function reportsOf<T>({ reports }: TestRun, runner: string): T[] | null {
  const names = listDirectory(reports).filter((name) => name.startsWith(`${runner}-`));
  return names.length === 0
    ? null
    : names.map((name) => {
        const report = parseJsonObject<T>(readText(join(reports, name)));
        if (!report) throw new Error(`${name} is not JSON`);
        return report;
      });
}

/** Reads what a reporter of the engine's own has written. */
export function ownReports(run: TestRun, runner: string): TestOutcome[] | null {
  return reportsOf<{ tests: TestOutcome[] }>(run, runner)?.flatMap(({ tests }) => tests) ?? null;
}
