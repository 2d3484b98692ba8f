import * as z from 'zod';
import { agentFor } from '../../agents/index.ts';
import { distinct } from '../../core/lists.ts';
import { listSome } from '../../core/text.ts';
import { refsOf } from '../../store/definition.ts';
import { gitCommandsIn } from '../../system/git/agent-marks.ts';
import { ownChanges, pathsInOperation } from '../../system/git/attribution.ts';
import { orNull } from '../../system/git/git.ts';
import { clearAbandonedLock } from '../../system/git/locks.ts';
import { type Change, changeSchema } from '../../system/git/repo.ts';
import { changedUnattended } from '../../system/process/timeline.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Call } from '../calls/call.ts';
import { gitTraceFile } from '../calls/launch.ts';
import { readManifest } from '../calls/manifest.ts';
import type { Step } from '../step/step.ts';
import type { BeforeCall, TaskInHand } from './before-call.ts';
import { commitsSince, findCollision } from './collisions.ts';
import { findHistoryChange, historyChangeSchema, restoreHistory, restoreIndex } from './history.ts';
import { findNewIgnored, respectEarlierIgnores } from './ignored.ts';
import { followMovedPlan } from './moved-plan.ts';
import { saveLostFiles } from './personal-files.ts';
import { fileRulingSchema, restoreFiles, ruleOnFiles } from './protected-files.ts';
import { dropRefsWithSecrets, findBuriedSecret } from './secret-commits.ts';
import { findLeaksOfCall, leaksSchema } from './secrets.ts';
import { restoreStash } from './stash.ts';

export const callEffectsSchema = z.object({
  /** What the agent did that it may not do, each as a clause such as "it changed ralph.yml". All of it is undone. */
  refusals: z.array(z.string()),
  remarks: z.array(z.string()),
  /** What the agent changed in the tree. */
  changes: z.array(changeSchema),
  /** Those of the changes that stay. None do for a role that does not edit. */
  kept: z.array(changeSchema),
  /** The plan as the agent left it, if it changed it. */
  planWritten: z.string().nullable(),
  /** Files that it added and that no commit will hold: source where git ignores it, and files with a secret. */
  ignoredSource: z.array(z.string()),
  manifest: z.array(z.string()).nullable(),
  /** How its work and a person's commits collide, if they do. */
  collision: z.string().nullable(),
  /** Where it has moved the plan. */
  movedPlan: z.string().optional(),
});
export type CallEffects = z.infer<typeof callEffectsSchema>;

/**
 * An editing agent that died unobserved may have written for this long after it was last seen. Other roles have no
 * work to keep, so for them anything later counts as a person's.
 */
const PARTIAL_WORK_SLACK_MS = 300;

export interface FinishedLaunch {
  call: Call;
  name: string;
  before: BeforeCall;
  inHand: TaskInHand;
}

/** Works out what an agent did during one launch, as opposed to a person, and undoes what was not allowed. */
export async function settleLaunch(step: Step, workspace: Workspace, launch: FinishedLaunch): Promise<CallEffects> {
  const { repo, tree, overwriter } = workspace;
  const { call, name, before, inHand } = launch;
  const edits = call.role === 'implement' || call.role === 'reflect';
  const commands = gitCommandsIn(gitTraceFile(step.path(name)));
  const isSurelyPersons = cannotWrite(step, call)
    ? () => true
    : changedUnattended(step.directory, edits ? PARTIAL_WORK_SLACK_MS : 0);
  await clearAbandonedLock(repo.indexLock, repo.info.root, before.at);
  const move = await step.once(`${name}.history`, historyChangeSchema.nullable(), () =>
    findHistoryChange(repo, before, commands),
  );
  if (move)
    await restoreHistory(workspace, before.head, move, `${refsOf(step.run.definition)}/folded-${step.serial}-${name}`);
  if (commands.size > 0) await dropRefsWithSecrets(step, workspace, before.head.sha, before.at);
  await restoreIndex(step, workspace, before, { commands, moved: move !== null, isPersons: isSurelyPersons });
  const isFromStash = commands.has('stash pop') ? await restoreStash(step, repo, before.stash) : () => false;

  const others = await commitsSince(workspace, before.head);
  const merging = await pathsInOperation(repo);
  const isPersons = (path: string): boolean =>
    isSurelyPersons(path) || merging.includes(repo.path(path)) || others.unedited.has(repo.path(path));
  const moved = edits ? await followMovedPlan(step, workspace, name, before) : null;
  const ruling = await step.once(`${name}.ruling`, fileRulingSchema, () =>
    ruleOnFiles(step, workspace, before, {
      edits,
      attempt: inHand.attempt,
      isPersons: (path) => path === moved?.from || isPersons(path),
    }),
  );
  restoreFiles(step, workspace, before.files, ruling);
  saveLostFiles(step, workspace, before.personal, { cleaned: commands.has('clean'), isPersons });
  const ignored = await tree.ignored();
  await respectEarlierIgnores(step, workspace, {
    before: before.ignored,
    after: ignored,
    agents: inHand.ignored,
    since: before.at,
    isSurelyPersons,
  });
  const changes = await step.once(`${name}.changes`, z.array(changeSchema), async () => {
    // The snapshot is gone if it could have no ref and the agent has had git prune it.
    const isPruned = commands.has('prune') && (await orNull(repo.git(['cat-file', '-e', before.tree]))) === null;
    return ownChanges(
      workspace,
      { tree: isPruned ? before.head.sha : before.tree, head: before.head.sha, wasRewound: move?.kind === 'rewound' },
      isSurelyPersons,
    );
  });

  const fromStash = changes.filter(isFromStash);
  const undone = !edits || move?.kind === 'rewound' ? changes : fromStash;
  const why = edits
    ? 'the changes of a refused attempt were undone'
    : `it changed during a ${call.role} call, which may not edit, and was put back`;
  await overwriter.undo(tree, undone, {
    why,
    since: before.head.sha,
    sparesStaged: !edits,
    notice: call.secret ? 'unnamed' : undefined,
  });
  const { isAccident } = agentFor(step.run.options, call.role, call.order).adapter;
  const accidents = changes.filter((one) => !one.before && !undone.includes(one) && isAccident?.(one.path));
  await overwriter.undo(tree, accidents, {
    why: "the agent's CLI took a line of prose for the name of a file, so it was removed",
    since: before.head.sha,
  });
  const meant = changes.filter((change) => !undone.includes(change) && !accidents.includes(change));
  const leaks = await step.once(`${name}.leaks`, leaksSchema, () =>
    edits
      ? findLeaksOfCall(workspace, meant, { since: before.at, earlier: before.withSecrets, isPersons })
      : { undo: [], withheld: [], refusals: [] },
  );
  await overwriter.undo(tree, leaks.undo, { why: 'it gained a secret, and was put back', since: before.head.sha });
  const kept = meant.filter(({ path }) => !leaks.undo.some((one) => one.path === path));
  const listed = (list: readonly Change[]): string => listSome(list.map(({ path }) => path));
  const isRewound = move?.kind === 'rewound';
  return {
    refusals: distinct([
      ...ruling.refusals,
      ...leaks.refusals,
      isRewound ? 'it reset the branch or switched to another, so the whole attempt was undone' : null,
      move && !isRewound && !edits ? 'it committed' : null,
      !edits && changes.length > 0 ? `it edited ${listed(changes)}` : null,
      edits && fromStash.length > 0 ? `it took ${listed(fromStash)} from a person's stash` : null,
    ]),
    remarks: distinct([
      ...ruling.remarks,
      move && !isRewound && edits
        ? 'Your commit or branch was taken back, and its changes kept. The engine commits, once the checks pass.'
        : null,
    ]),
    changes,
    kept,
    planWritten: ruling.planWritten,
    movedPlan: moved?.to,
    ignoredSource: [
      ...(edits && !isRewound ? await findNewIgnored(workspace, before, ignored, isSurelyPersons) : []),
      ...leaks.withheld,
    ],
    manifest: edits && !isRewound ? readManifest(step.run.files) : null,
    collision:
      (await findBuriedSecret(workspace, before.head.sha)) ?? (await findCollision(step, workspace, others, kept)),
  };
}

/** Whether the agent's CLI has denied this call every way to write, so that any change during it is a person's. */
function cannotWrite({ run: { options } }: Step, { role, order, access }: Call): boolean {
  const { adapter, command, extraArguments } = agentFor(options, role, order);
  if (adapter.name === 'codex' && options.devcontainer) return false;
  return access === 'read' && command === null && extraArguments.length === 0 && !options.mcpConfig;
}
