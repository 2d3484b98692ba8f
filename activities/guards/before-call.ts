import { chmodSync, copyFileSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import type { PlanFile } from '../../plan/index.ts';
import { TEMPLATES } from '../../project/prompts/render.ts';
import type { Attempt } from '../../store/attempt.ts';
import { refsOf } from '../../store/definition.ts';
import { filesUnder, isFile, readBytes } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { headSchema } from '../../system/git/repo.ts';
import { copyIndex } from '../../system/git/tree.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { listIgnored } from './ignored.ts';
import { namesFile } from './naming.ts';
import { type PlanRuling, ruleOnPlan } from './plan.ts';
import { toolsOf, wasInstalled } from './tools.ts';

/**
 * `fixed` may not change, `engine` is put back without blame, `log` may only grow, and a `tool` may only be installed.
 */
const ruleSchema = z.enum(['plan', 'fixed', 'holdout', 'engine', 'log', 'tool']);
type Rule = z.infer<typeof ruleSchema>;

const pinnedFileSchema = z.object({
  path: z.string(),
  rule: ruleSchema,
  /** Null for a file that is not there. */
  stamp: z.string().nullable(),
});
type PinnedFile = z.infer<typeof pinnedFileSchema>;

/** The state of everything that is not the agent's to change, taken just before a call. */
export const beforeCallSchema = z.object({
  at: z.number(),
  head: headSchema,
  tree: z.string(),
  index: z.string().nullable(),
  files: z.array(pinnedFileSchema),
  ignored: z.array(z.string()),
});
export type BeforeCall = z.infer<typeof beforeCallSchema>;

export function stampOf(path: string): string | null {
  if (!isFile(path)) return null;
  const { ino, size, ctimeNs } = statSync(path, { bigint: true });
  return `${ino} ${size} ${ctimeNs}`;
}

export const copyOf = (step: Step, name: number | string): string => join(step.run.directory, 'pinned', String(name));
export const indexOf = ({ repo }: Workspace): string => join(repo.info.gitDir, 'index');

export async function captureBeforeCall(
  step: Step,
  workspace: Workspace,
  attempt: Attempt | null,
): Promise<BeforeCall> {
  const { repo, tree } = workspace;
  const { files, definition } = step.run;
  const task = attempt?.task;
  const unlessNamed = (paths: string[]): string[] =>
    paths.filter(
      (path) =>
        !task?.files.length || !namesFile({ ...task, title: '', description: '' }, relative(workspace.workdir, path)),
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
    ['tool', attempt ? await toolsOf(step, workspace, attempt) : []],
  ];
  const pinned = rules.flatMap(([rule, paths]) => paths.map((path) => ({ path, rule, stamp: stampOf(path) })));
  mkdirSync(copyOf(step, ''), { recursive: true });
  for (const [index, { path, stamp }] of pinned.entries()) {
    rmSync(copyOf(step, index), { force: true });
    if (stamp) copyFileSync(path, copyOf(step, index));
  }
  copyIndex(indexOf(workspace), copyOf(step, 'index'));
  const head = await repo.head();
  tree.syncWithHead(head.sha);
  const at = Date.now();
  const [snapshot, ignored] = await Promise.all([tree.snapshot(), listIgnored(workspace, tree.lastIgnored)]);
  // Without a ref, a `git gc` during the call would take away what the call is compared with.
  if (snapshot !== head.sha)
    await repo.keepUnderRef(
      `${refsOf(definition)}/before-call`,
      snapshot,
      head.sha,
      'The tree before the latest agent call',
    );
  return { at, head, tree: snapshot, index: stampOf(indexOf(workspace)), files: pinned, ignored };
}

export const fileRulingSchema = z.object({
  /** Indexes of the pinned files to put back. */
  restore: z.array(z.number()),
  plan: z.string().nullable(),
  /** The plan as the agent left it, if it changed it. */
  planWritten: z.string().nullable(),
  refusals: z.array(z.string()),
  remarks: z.array(z.string()),
});
export type FileRuling = z.infer<typeof fileRulingSchema>;

/** Looks at what a call did to the pinned files. It changes nothing. */
export function ruleOnFiles(
  step: Step,
  workspace: Workspace,
  pin: BeforeCall,
  edits: boolean,
  attempt: Attempt | null,
): FileRuling {
  const ruling: FileRuling = { restore: [], plan: null, planWritten: null, refusals: [], remarks: [] };
  for (const [index, { path, rule, stamp }] of pin.files.entries()) {
    if (stampOf(path) === stamp) continue;
    const before = readBytes(copyOf(step, index));
    const after = readBytes(path);
    if (before && after?.equals(before)) continue;
    const grown = after?.subarray(0, before?.length ?? 0).equals(before ?? Buffer.alloc(0));
    if (rule === 'log' && edits && grown) continue;
    if (rule === 'tool' && wasInstalled(workspace, path, pin.at)) continue;
    if (rule === 'plan') {
      ruling.planWritten = after && after.length <= MAX_FILE_BYTES ? decode(after).text : '';
      const { text, refusals, remarks } =
        edits && before ? planRuling(step.run.plan, attempt, decode(before).text, ruling.planWritten) : NOT_ALLOWED;
      ruling.plan = text;
      ruling.refusals.push(...refusals);
      ruling.remarks.push(...remarks);
    }
    ruling.restore.push(index);
    // A formatter may have passed over the file. It is put back all the same, but that does not fail the attempt.
    const bare = (bytes: Buffer | null): string | undefined => bytes?.toString().replace(/[\s"'*_\\-]/g, '');
    if (bare(before) === bare(after)) continue;
    if (rule === 'fixed')
      ruling.refusals.push(`it changed ${displayPath(workspace.workdir, path)}, which only a person may change`);
    if (rule === 'tool') ruling.refusals.push(`it changed what a check runs: ${displayPath(workspace.workdir, path)}`);
    if (rule === 'holdout') ruling.refusals.push('it changed a holdout scenario');
  }
  return ruling;
}

const NOT_ALLOWED: PlanRuling = { text: null, refusals: ['it changed the plan'], remarks: [] };

function planRuling(plan: PlanFile | null, attempt: Attempt | null, before: string, after: string): PlanRuling {
  if (!plan) return NOT_ALLOWED;
  const own = attempt ? [attempt.task.key, attempt.rootKey] : [];
  return ruleOnPlan(plan.parse(before), after, plan.path, own);
}

export function restoreFiles(step: Step, pin: BeforeCall, ruling: FileRuling): void {
  for (const index of ruling.restore) {
    const { path, rule } = pin.files[index] as PinnedFile;
    const before = readBytes(copyOf(step, index));
    if (!before || !stampOf(path)) rmSync(path, { force: true, recursive: true });
    if (!before) continue;
    writeAtomically(path, rule === 'plan' && ruling.plan !== null ? decode(before).encode(ruling.plan) : before);
    chmodSync(path, statSync(copyOf(step, index)).mode);
  }
}
