import { join, relative } from 'node:path';
import { z } from 'zod';
import { unlessRefused } from '../../core/errors.ts';
import type { CommitFacts } from '../../core/tasks/commit-message.ts';
import { oneLine } from '../../core/text.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { messagesFor } from '../../project/checks/rehearsal.ts';
import { treeWithTicks } from '../../project/commits/committed-plan.ts';
import { readsAnyText } from '../../project/survey/behind.ts';
import type { Candidate } from '../../store/candidate.ts';
import { refsOf } from '../../store/definition.ts';
import { pathInRepo } from '../../store/paths.ts';
import { ticksDue } from '../../store/task-state.ts';
import { isDirectory, isFile, statOf } from '../../system/disk/files.ts';
import { describeAdded } from '../../system/git/added-secrets.ts';
import { patternFor } from '../../system/git/exclude.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { OVERRIDE } from '../../system/git/withheld.ts';
import { runCheck } from '../checks/check.ts';
import { leaseAt } from '../checks/lease.ts';
import { choreCommit } from '../records/message.ts';
import { formatPlan } from '../records/plan-format.ts';
import { candidateOf } from '../step/candidates.ts';
import { secretsIn } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { mayWrite } from '../step/folder.ts';
import type { Step } from '../step/step.ts';
import { commitCandidate } from './commit.ts';
import { advance, hasLanded, landCommit, ownFiles } from './line.ts';

// The commit that is the run's own: what is left of the plan's changes, and the records.

/** How often it is made again because a person has committed meanwhile. */
const MAX_ROUNDS = 5;

/** Commits them on top of the line and lands that, if they have changed. Where that fails, they stay uncommitted. */
export async function commitRecords(context: PhaseContext, occasion: string, round = 1): Promise<void> {
  const name = `${occasion}-${round}`;
  const { run, step, snapshot } = context;
  const { line } = snapshot;
  const { repo, definition } = run;
  if (!hasLanded(line) || repo.info.kind === 'shadow') return;
  const schema = z.object({ base: z.string(), sha: z.string() }).nullable();
  const made = await step.once(name, schema, async () => {
    const base = line.tip;
    const tree = await treeWithRecords(context);
    if (tree === (await repo.treeOf(base))) return null;
    const ref = `${refsOf(definition)}/records`;
    const candidate = await candidateOf(step, base, tree, { ref });
    const result = await commitChecked(context, name, candidate, ref);
    if ('sha' in result) return { base, sha: result.sha };
    run.warn(`the plan and the records were not committed: ${result.why}`);
    return null;
  });
  if (!made) return;
  const landed = await landCommit(step, made.base, made.sha, { waits: true });
  if (landed.kind === 'landed' && line.tip === made.base) Object.assign(line, { tip: made.sha, landed: made.sha });
  if (landed.kind === 'blocked') run.warn(`the plan and the records were not committed: ${landed.why}`);
  if (landed.kind !== 'moved' || round === MAX_ROUNDS) return;
  await advance(context);
  await commitRecords(context, occasion, round + 1);
}

async function treeWithRecords({ run, step, snapshot }: PhaseContext): Promise<string> {
  const { repo, definition, files, options } = run;
  const { tip } = snapshot.line;
  const mayWritePlan = files.plan !== null && (await mayWrite(run, files.plan));
  if (mayWritePlan && definition.learned.formatsPlan) await formatPlan(step, tip);
  const ticked = mayWritePlan ? null : await treeWithTicks(definition, tip, ticksDue(snapshot.tasks));

  const changes: Change[] = [];
  for (const own of ownFiles(definition)) {
    const path = pathInRepo(definition, own);
    if (!path || !statOf(own) || !(await mayWrite(run, own))) continue;
    const isTracked = (await repo.tracked(tip, [path])).length > 0;
    if (!isTracked && (options.records !== 'commit' || definition.child || (await isIgnoredByUser(repo, path))))
      continue;
    const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', path];
    const inside = isDirectory(own) ? splitZero(await repo.git(listing)) : [path];
    const found: Change[] = [];
    for (const one of inside.filter((file) => isFile(join(own, relative(path, file))))) {
      const blob = await repo.git(['hash-object', '-w', '--path', one, '--', join(own, relative(path, one))]);
      found.push({ path: one, before: null, after: `100644 ${blob}` });
    }
    const [secret] = await secretsIn(run, repo, tip, found);
    if (secret) run.warn(`${path} is not committed: it looks like a secret (${describeAdded(secret)}). ${OVERRIDE}.`);
    else changes.push(...found);
  }
  return repo.treeWith(ticked ?? tip, changes);
}

/** The engine's own rules are in `info/exclude`. */
async function isIgnoredByUser(repo: Repo, path: string): Promise<boolean> {
  const rule = await orNull(repo.git(['check-ignore', '-v', '--', path], { env: { GIT_LITERAL_PATHSPECS: '0' } }));
  return rule !== null && !/^[^:]*:\d+:!/.test(rule) && !rule.includes(`:${patternFor(path)}\t`);
}

/** They hold agents' words, so the gates that read any text must pass on them. */
async function commitChecked(
  { run, step, snapshot }: PhaseContext,
  name: string,
  candidate: Candidate,
  ref: string,
): Promise<{ sha: string } | { why: string }> {
  const { definition } = run;
  const gates = unlessRefused(() => commandsOf(definition, snapshot.checks).gates) ?? [];
  for (const gate of gates.filter((one) => readsAnyText(one, definition.workdir))) {
    const lease = await leaseAt(step, 'work', `${name}-gates`, candidate.commit);
    const { green, summary } = await runCheck(step, lease, name, gate, {
      mayBeEmpty: true,
      occasion: 'with the records',
    });
    if (!green) return { why: `\`${oneLine(gate, 120)}\` fails with them (${summary})` };
  }
  const facts = choreCommit('records', 'record the progress of the run', { Run: definition.key });
  return commitOwn(step, name, candidate, facts, ref);
}

/** Makes a commit that is no task's, through the hooks, with whatever they reformat. */
export async function commitOwn(
  step: Step,
  name: string,
  candidate: Candidate,
  facts: CommitFacts,
  ref: string,
): Promise<{ sha: string } | { why: string }> {
  const messages = messagesFor(step.run.definition, facts);
  const first = await commitCandidate(step, `${name}-1`, candidate, { messages, ref });
  const { result, reformatted } = first.reformatted
    ? await commitCandidate(step, `${name}-2`, first.reformatted, { messages, ref })
    : first;
  if ('sha' in result && !reformatted) return result;
  const why =
    'obstacle' in result ? result.obstacle : 'refusal' in result ? oneLine(result.refusal.slice(-600), 600) : null;
  return { why: why ?? ('sha' in result ? 'a hook keeps changing them' : 'the commit was interrupted') };
}
