import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import Mustache from 'mustache';
import { stringify } from 'yaml';
import { toolPlansIn } from '../../plan/find.ts';
import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { findPlan } from '../settings/locate.ts';
import { Survey } from '../survey/index.ts';
import { usualStart } from '../survey/services.ts';

export interface Initialised {
  testCmd: string | null;
  gates: string[];
  /** The command that is proposed as a service. */
  start: string | null;

  /** Each file, relative to the folder, and what stands in its place if it was not written. */
  files: { path: string; kept: string | null }[];
}

/** Writes `ralph.yml` and `ralph/`. It overwrites nothing, and writes no file that would hide one of the user's. */
export function initialise(directory: string, task: string | null): Initialised {
  const survey = new Survey(directory);
  const testCmd = survey.tests.join(' && ') || null;
  const gates = survey.checks;
  const start = usualStart(survey.folder);
  const [title = '', ...rest] = task?.split('\n') ?? [
    testCmd
      ? 'Prove the toolchain: the project builds, and its tests run'
      : 'Set the project up, with one test that passes',
  ];
  const yaml = (command: string): string => stringify(command, { lineWidth: 0 }).trim();
  const views: Record<string, object> = {
    'ralph.yml': { testCmd: testCmd && yaml(testCmd), gates: gates.map(yaml), start: start && yaml(start) },
    'ralph/SPEC.md': { goal: task ?? 'Say what is to be built, as its user would see it.' },
    'ralph/PLAN.md': { title, description: rest.join('\n').trim(), testCmd },
    'ralph/PROMPT.md': {},
  };
  const existing = (...names: string[]): string | null =>
    names.map((name) => join(directory, name)).find((path) => existsSync(path)) ?? null;
  const rivals: Record<string, string | null> = {
    'ralph.yml': existing('ralph.yaml'),
    'ralph/SPEC.md': existing('SPEC.md'),
    'ralph/PLAN.md': (findPlan(directory, undefined) ?? toolPlansIn(directory)[0]?.file)?.path ?? null,
    'ralph/PROMPT.md': existing('PROMPT.md'),
  };
  const files = Object.entries(views).map(([path, view]) => {
    const kept = existing(path) ?? rivals[path] ?? null;
    if (!kept)
      writeAtomically(
        join(directory, path),
        Mustache.render(
          readText(shipped('templates', 'init', `${basename(path)}.mustache`)),
          view,
          {},
          { escape: String },
        ),
      );
    return { path, kept };
  });
  return { testCmd, gates, start, files };
}
