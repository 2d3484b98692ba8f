import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import Mustache from 'mustache';
import { stringify } from 'yaml';
import { isFile, readText } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { shipped } from '../system/disk/shipped.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { detectTestCommand } from './detect.ts';
import { findPlan } from './locate.ts';

export interface Initialised {
  testCmd: string | null;
  gates: string[];
  /** Each file, relative to the folder, and what stands in its place if it was not written. */
  files: { path: string; kept: string | null }[];
}

/** Writes `ralph.yml` and `ralph/`. It overwrites nothing, and writes no file that would hide one of the user's. */
export function initialise(directory: string, task: string | null): Initialised {
  const testCmd = detectTestCommand(directory);
  const gates = detectGates(directory, testCmd);
  const [title = '', ...rest] = task?.split('\n') ?? [
    testCmd
      ? 'Prove the toolchain: the project builds, and its tests run'
      : 'Set the project up, with one test that passes',
  ];
  const yaml = (command: string): string => stringify(command).trim();
  const views: Record<string, object> = {
    'ralph.yml': { testCmd: testCmd && yaml(testCmd), gates: gates.map(yaml) },
    'ralph/SPEC.md': { goal: task ?? 'Say what is to be built, as its user would see it.' },
    'ralph/PLAN.md': { title, description: rest.join('\n').trim(), testCmd },
    'ralph/PROMPT.md': {},
  };
  const existing = (...names: string[]): string | null =>
    names.map((name) => join(directory, name)).find((path) => existsSync(path)) ?? null;
  const rivals: Record<string, string | null> = {
    'ralph.yml': existing('ralph.yaml'),
    'ralph/SPEC.md': existing('SPEC.md'),
    'ralph/PLAN.md': findPlan(directory, undefined),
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
  return { testCmd, gates, files };
}

/** Quick checks that the project already has. None are given if it has a gates file. */
function detectGates(directory: string, testCmd: string | null): string[] {
  const has = (file: string): boolean => isFile(join(directory, file));
  if (has('wgm.yml') || has('.wgm/gates.yml')) return [];
  const scripts =
    parseJsonObject<{ scripts?: object }>(readText(join(directory, 'package.json')).replace(/^\ufeff/, ''))?.scripts ??
    {};
  const runner = /^(pnpm|yarn|bun) /.exec(testCmd ?? '')?.[1] ?? 'npm';
  return [
    ...['lint', 'typecheck'].filter((name) => name in scripts).map((name) => `${runner} run ${name}`),
    ...(has('Cargo.toml') ? ['cargo check'] : []),
    ...(has('go.mod') ? ['go vet ./...'] : []),
  ];
}
