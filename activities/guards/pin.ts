import { chmodSync, copyFileSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TEMPLATES } from '../../project/prompts/render.ts';
import { refsOf } from '../../store/definition.ts';
import { filesUnder, isFile, readBytes, wasWrittenSince } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { orNull } from '../../system/git/git.ts';
import type { Head } from '../../system/git/repo.ts';
import { copyIndex } from '../../system/git/tree.ts';
import type { Stage } from '../step/step.ts';
import { listIgnored } from './ignored.ts';
import { namesFile } from './naming.ts';
import { type PlanRuling, ruleOnPlan } from './plan.ts';
import { toolsOf, wasInstalled } from './tools.ts';

/** `fixed` may not change, `engine` is put back without blame, `log` may only grow, and a `tool` may only be installed. */
type Rule = 'plan' | 'fixed' | 'holdout' | 'engine' | 'log' | 'tool';

interface PinnedFile {
  path: string;
  rule: Rule;
  /** Null for a file that is not there. */
  stamp: string | null;
}

/** The state of everything that is not the agent's to change, taken just before a call. */
export interface BeforeCall {
  at: number;
  head: Head;
  tree: string;
  index: string | null;
  files: PinnedFile[];
  ignored: string[];
}

function stampOf(path: string): string | null {
  if (!isFile(path)) return null;
  const { ino, size, ctimeNs } = statSync(path, { bigint: true });
  return `${ino} ${size} ${ctimeNs}`;
}

const copyOf = (stage: Stage, name: number | string): string => join(stage.run.directory, 'pinned', String(name));
const indexOf = (stage: Stage): string => join(stage.run.repo.info.gitDir, 'index');

export async function captureBeforeCall(stage: Stage): Promise<BeforeCall> {
  const { repo, tree, files, definition } = stage.run;
  const task = stage.facts.attempt?.task;
  const unlessNamed = (paths: string[]): string[] =>
    paths.filter(
      (path) =>
        !task?.files.length || !namesFile({ ...task, title: '', description: '' }, relative(definition.workdir, path)),
    );
  const rules: [Rule, string[]][] = [
    ['plan', files.plan ? [files.plan] : []],
    [
      'fixed',
      [
        ...files.configs,
        // A filter that is set here can show git another file than the checks see.
        join(repo.info.commonDir, 'info', 'attributes'),
        ...TEMPLATES.map((name) => join(files.templates, `${name}.md`)),
        ...unlessNamed([files.prompt, ...files.specs, ...repo.hooks]),
      ],
    ],
    ['holdout', files.scenarios ? filesUnder(files.scenarios) : []],
    ['engine', [files.ledger, files.costs, files.reviews]],
    ['log', [files.progress, files.memories]],
    ['tool', await toolsOf(stage)],
  ];
  const pinned = rules.flatMap(([rule, paths]) => paths.map((path) => ({ path, rule, stamp: stampOf(path) })));
  mkdirSync(copyOf(stage, ''), { recursive: true });
  for (const [index, { path, stamp }] of pinned.entries()) {
    rmSync(copyOf(stage, index), { force: true });
    if (stamp) copyFileSync(path, copyOf(stage, index));
  }
  copyIndex(indexOf(stage), copyOf(stage, 'index'));
  const head = await repo.head();
  tree.follow(head.sha);
  const at = Date.now();
  const [snapshot, ignored] = await Promise.all([tree.snapshot(), listIgnored(stage, tree.lastIgnored)]);
  // Without a ref, a `git gc` during the call would take away what the call is compared with.
  if (snapshot !== head.sha)
    await repo.keep(`${refsOf(definition)}/before-call`, snapshot, head.sha, 'The tree before the latest agent call');
  return { at, head, tree: snapshot, index: stampOf(indexOf(stage)), files: pinned, ignored };
}

export interface FileRuling {
  /** Indexes of the pinned files to put back. */
  restore: number[];
  plan: string | null;
  /** The plan as the agent left it, if it changed it. */
  planWritten: string | null;
  refusals: string[];
  remarks: string[];
}

/** Looks at what a call did to the pinned files. It changes nothing. */
export function ruleOnFiles(stage: Stage, pin: BeforeCall, edits: boolean): FileRuling {
  const ruling: FileRuling = { restore: [], plan: null, planWritten: null, refusals: [], remarks: [] };
  for (const [index, { path, rule, stamp }] of pin.files.entries()) {
    if (stampOf(path) === stamp) continue;
    const before = readBytes(copyOf(stage, index));
    const after = readBytes(path);
    if (before && after?.equals(before)) continue;
    const grown = after?.subarray(0, before?.length ?? 0).equals(before ?? Buffer.alloc(0));
    if (rule === 'log' && edits && grown) continue;
    if (rule === 'tool' && wasInstalled(stage, path, pin.at)) continue;
    if (rule === 'plan') {
      ruling.planWritten = after && after.length <= MAX_FILE_BYTES ? decode(after).text : '';
      const { text, refusals, remarks } =
        edits && before ? planRuling(stage, decode(before).text, ruling.planWritten) : NOT_ALLOWED;
      ruling.plan = text;
      ruling.refusals.push(...refusals);
      ruling.remarks.push(...remarks);
    }
    ruling.restore.push(index);
    // A formatter may have passed over the file. It is put back all the same, but that is no offence.
    const bare = (bytes: Buffer | null): string | undefined => bytes?.toString().replace(/[\s"'*_\\-]/g, '');
    if (bare(before) === bare(after)) continue;
    if (rule === 'fixed')
      ruling.refusals.push(
        `it changed ${displayPath(stage.run.definition.workdir, path)}, which only a person may change`,
      );
    if (rule === 'tool')
      ruling.refusals.push(`it changed what a check runs: ${displayPath(stage.run.definition.workdir, path)}`);
    if (rule === 'holdout') ruling.refusals.push('it changed a holdout scenario');
  }
  return ruling;
}

const NOT_ALLOWED: PlanRuling = { text: null, refusals: ['it changed the plan'], remarks: [] };

function planRuling({ run, facts }: Stage, before: string, after: string): PlanRuling {
  if (!run.plan) return NOT_ALLOWED;
  const own = facts.attempt ? [facts.attempt.task.key, facts.attempt.rootKey] : [];
  return ruleOnPlan(run.plan.parse(before), after, run.plan.path, own);
}

export function restoreFiles(stage: Stage, pin: BeforeCall, ruling: FileRuling): void {
  for (const index of ruling.restore) {
    const { path, rule } = pin.files[index] as PinnedFile;
    const before = readBytes(copyOf(stage, index));
    if (!before || !stampOf(path)) rmSync(path, { force: true, recursive: true });
    if (!before) continue;
    writeAtomically(path, rule === 'plan' && ruling.plan !== null ? decode(before).encode(ruling.plan) : before);
    chmodSync(path, statSync(copyOf(stage, index)).mode);
  }
}

/** What an agent did to the history: `added` to it, or `rewound` it so that the tree no longer rests on HEAD. */
export interface HistoryChange {
  kind: 'added' | 'amended' | 'rewound';
  head: Head;
}

export async function findHistoryChange({ run: { repo } }: Stage, pin: BeforeCall): Promise<HistoryChange | null> {
  const head = await repo.head();
  const branch = pin.head.ref && head.ref !== pin.head.ref ? await repo.resolve(pin.head.ref) : head.sha;
  if (head.sha === pin.head.sha && head.ref === pin.head.ref && branch === pin.head.sha && !repo.operation) return null;
  if (head.sha && (await repo.contains(head.sha, pin.head.sha))) return { kind: 'added', head };
  // An amended commit keeps its author date, which a commit made after a reset does not.
  const origins = head.sha ? await repo.git(['show', '-s', '--format=%P %at', head.sha, pin.head.sha]) : '';
  const [theirs, ours] = origins.split('\n').filter(Boolean);
  const action = await orNull(repo.git(['reflog', '-1', '--format=%gs']));
  return {
    kind: theirs === ours && head.ref === pin.head.ref && action?.includes('amend') ? 'amended' : 'rewound',
    head,
  };
}

/** Puts the branch, HEAD and the index back. The agent's commits stay reachable under the run's refs. */
export async function restoreGit(
  stage: Stage,
  pin: BeforeCall,
  move: HistoryChange | null,
  name: string,
): Promise<void> {
  const { repo, definition } = stage.run;
  await clearAbandonedLock(repo.indexLock, pin.at);
  if (move) {
    const reason = ['-m', 'ralph: take back what the agent did to the history'];
    if (move.head.sha)
      await repo.git(['update-ref', `${refsOf(definition)}/agent-${stage.step.serial}-${name}`, move.head.sha]);
    if (repo.operation) await orNull(repo.git([repo.operation, '--quit']));
    await repo.git(['update-ref', ...reason, '--no-deref', pin.head.ref ?? 'HEAD', pin.head.sha]);
    if (pin.head.ref) await repo.git(['symbolic-ref', 'HEAD', pin.head.ref]);
  }
  if (stampOf(indexOf(stage)) !== pin.index) copyIndex(copyOf(stage, 'index'), indexOf(stage));
}

/** A lock made since `since`, by a process of ours that has been killed, stays for good. Anyone else's goes quickly. */
export async function clearAbandonedLock(lock: string, since: number): Promise<void> {
  for (let waited = 0; waited < 10 && existsSync(lock); waited++) await sleep(50);
  if (wasWrittenSince(lock, since)) rmSync(lock, { force: true });
}
