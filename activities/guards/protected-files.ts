import { copyFileSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { filesOfPlan } from '../../plan/folder.ts';
import type { PlanFile } from '../../plan/index.ts';
import { TEMPLATES } from '../../project/prompts/render.ts';
import { Folder } from '../../project/survey/folder.ts';
import { hookManagersIn } from '../../project/survey/hooks.ts';
import type { Attempt } from '../../store/attempt.ts';
import { filesUnder, readBytes, stampOf } from '../../system/disk/files.ts';
import { displayPath, isInside, isUnder } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import { flushToDisk } from '../../system/disk/write.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { namesFile } from './naming.ts';
import { type PlanRuling, parseOrNull, ruleOnPlan } from './plan.ts';
import { toolsOf, wasInstalled } from './tools.ts';

/**
 * `fixed` may not change, and a `spec` only where a reviewer will see the change.
 * `engine` is put back without blame, `log` may only grow, and a `tool` may only be installed.
 */
const ruleSchema = z.enum(['plan', 'fixed', 'spec', 'holdout', 'engine', 'log', 'tool']);

type Rule = z.infer<typeof ruleSchema>;

export const pinnedFileSchema = z.object({
  path: z.string(),
  rule: ruleSchema,
  /** Null for a file that is not there. */
  stamp: z.string().nullable(),
});

type PinnedFile = z.infer<typeof pinnedFileSchema>;

export const copyOf = (step: Step, name: number | string): string => join(step.run.directory, 'pinned', String(name));

export const fileRulingSchema = z.object({
  /** The pinned files to put back, each with its stamp as the call left it. */
  restore: z.array(z.object({ index: z.number(), stamp: z.string().nullable(), text: z.string().nullish() })),
  /** What the plan is to hold. Where it is a folder, each of its files has its own `text` above. */
  plan: z.string().nullable(),
  /** The plan as the agent left it, if it changed it. */
  planWritten: z.string().nullable(),
  refusals: z.array(z.string()),
  remarks: z.array(z.string()),
});

export type FileRuling = z.infer<typeof fileRulingSchema>;

/** Looks at what a call did to the pinned files. It changes nothing. `isPersons` tells a change that is known to be a person's. */
export function ruleOnFiles(
  step: Step,
  workspace: Workspace,
  pin: { at: number; files: readonly PinnedFile[]; ignored: readonly string[] },
  { edits, attempt, isPersons }: { edits: boolean; attempt: Attempt | null; isPersons(path: string): boolean },
): FileRuling {
  const ruling: FileRuling = { restore: [], plan: null, planWritten: null, refusals: [], remarks: [] };
  for (const [index, { path, rule, stamp }] of pin.files.entries()) {
    if (stampOf(path) === stamp || isPersons(path)) continue;
    const before = readBytes(copyOf(step, index));
    const after = readBytes(path);
    if (before && after?.equals(before)) continue;
    const grown = after?.subarray(0, before?.length ?? 0).equals(before ?? Buffer.alloc(0));
    const { secrets } = step.run;
    const [leak] =
      rule === 'log' || rule === 'plan' ? secrets.gained(before?.toString() ?? '', after?.toString() ?? '') : [];
    if (leak && edits)
      ruling.remarks.push(
        `You wrote a secret (${leak.what}) into ${displayPath(workspace.workdir, path)}, so that file was put back.`,
      );
    if (rule === 'log' && edits && grown && !leak) continue;
    if (rule === 'spec' && edits && isReviewable(step, workspace, path, pin.ignored)) continue;
    if (rule === 'tool' && wasInstalled(workspace, path, pin.at)) continue;
    let kept: string | null = null;
    if (rule === 'plan') {
      ruling.planWritten = after && after.length <= MAX_FILE_BYTES ? decode(after).text : '';
      const { text, refusals, remarks } =
        edits && before
          ? planRuling(step.run.plan, path, attempt, decode(before).text, ruling.planWritten)
          : NOT_ALLOWED;
      kept = leak ? null : text;
      // A planner's draft is adopted from this.
      if (leak) ruling.planWritten = secrets.redact(ruling.planWritten);
      if (path === step.run.plan?.path) ruling.plan = kept;
      ruling.refusals.push(...refusals);
      ruling.remarks.push(...remarks);
    }
    ruling.restore.push({ index, stamp: stampOf(path), text: path === step.run.plan?.path ? null : kept });
    // A formatter may have passed over the file. It is put back all the same, but that does not fail the attempt.
    const bare = (bytes: Buffer | null): string | undefined => bytes?.toString().replace(/[\s"'*_\\-]/g, '');
    if (bare(before) === bare(after)) continue;
    if (rule === 'fixed' || rule === 'spec')
      ruling.refusals.push(`it changed ${displayPath(workspace.workdir, path)}, which only a person may change`);
    if (rule === 'tool') ruling.refusals.push(`it changed what a check runs: ${displayPath(workspace.workdir, path)}`);
    if (rule === 'holdout') ruling.refusals.push('it changed a holdout scenario');
  }
  return ruling;
}

/** Whether a change to this file would be in the diff that a reviewer gets. */
function isReviewable({ run }: Step, { repo, tree }: Workspace, absolute: string, ignored: readonly string[]): boolean {
  const path = repo.path(absolute);
  const isIgnored = isUnder(new Set(ignored.map((one) => one.replace(/\/$/, ''))), path);
  return run.options.review === 'agent' && isInside(repo.info.root, absolute) && tree.covers(path) && !isIgnored;
}

const NOT_ALLOWED: PlanRuling = { text: null, refusals: ['it changed the plan'], remarks: [] };

function planRuling(
  plan: PlanFile | null,
  path: string,
  attempt: Attempt | null,
  before: string,
  after: string,
): PlanRuling {
  const earlier = path === plan?.path ? plan.parse(before) : parseOrNull(before, path);
  return earlier ? ruleOnPlan(earlier, after, path, attempt ? [attempt.task.key, attempt.rootKey] : []) : NOT_ALLOWED;
}

/** Copies the files that an agent may not change freely, and notes their stamps. */
export async function pinFiles(step: Step, workspace: Workspace, attempt: Attempt | null): Promise<PinnedFile[]> {
  const { repo } = workspace;
  const { files } = step.run;
  const task = attempt?.task;
  const unlessNamed = (paths: string[]): string[] =>
    paths.filter(
      (path) =>
        !task?.files.length || !namesFile({ ...task, title: '', description: '' }, relative(workspace.workdir, path)),
    );
  const rules: [Rule, string[]][] = [
    ['plan', files.plan ? filesOfPlan(files.plan) : []],
    [
      'fixed',
      [
        ...files.configs,
        // A filter that is set here can show git another file than the checks see.
        join(repo.info.commonDir, 'info', 'attributes'),
        ...TEMPLATES.map((name) => join(files.templates, `${name}.md`)),
        ...unlessNamed([files.prompt, ...repo.hooks]),
        ...hookManagersIn(new Folder(repo.info.root))
          .flatMap((manager) => manager.files)
          .filter((path) => !task || !namesFile(task, relative(workspace.workdir, path))),
      ],
    ],
    ['spec', unlessNamed(files.specs)],
    ['holdout', files.scenarios ? filesUnder(files.scenarios) : []],
    ['engine', [files.ledger, files.costs, files.reviews]],
    ['log', [files.progress, files.memories]],
    ['tool', attempt ? await toolsOf(step, workspace, attempt) : []],
  ];
  const pinned = rules.flatMap(([rule, paths]) => paths.map((path) => ({ path, rule, stamp: stampOf(path) })));
  mkdirSync(copyOf(step, ''), { recursive: true });
  for (const [index, { path, stamp }] of pinned.entries()) {
    rmSync(copyOf(step, index), { force: true });
    if (!stamp) continue;
    copyFileSync(path, copyOf(step, index));
    flushToDisk(copyOf(step, index));
  }
  return pinned;
}

/** Puts back the files that a ruling lists, unless they have changed again since. */
export function restoreFiles(
  step: Step,
  { overwriter }: Workspace,
  files: readonly PinnedFile[],
  ruling: FileRuling,
): void {
  for (const { index, stamp, text } of ruling.restore) {
    const { path, rule } = files[index] as PinnedFile;
    if (stampOf(path) !== stamp) continue;
    const before = readBytes(copyOf(step, index));
    if (!before && files[index]?.stamp) continue;
    const kept = rule === 'plan' ? (text ?? ruling.plan) : null;
    const bytes = before && kept !== null ? decode(before).encode(kept) : before;
    if (bytes && readBytes(path)?.equals(bytes)) continue;
    overwriter.replace(path, bytes && { bytes, mode: statSync(copyOf(step, index)).mode }, {
      why: 'it changed during an agent call, and was put back',
      notice: rule === 'holdout' ? 'unnamed' : undefined,
    });
  }
}
