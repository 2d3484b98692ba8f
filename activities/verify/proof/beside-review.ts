import { dirname, join, parse } from 'node:path';
import { agentFor } from '../../../agents/index.ts';
import { replaceFile } from '../../../checkouts/git/folder.ts';
import { rulesFor } from '../../../core/tasks/origins.ts';
import { isTestFile, SOURCE } from '../../../project/checks/file-kinds.ts';
import { hasOwnTemplate, render } from '../../../project/prompts/render.ts';
import { proofView } from '../../../project/prompts/views.ts';
import type { Attempt } from '../../../store/attempt.ts';
import { SCRATCH } from '../../../store/files.ts';
import { stateOf, tasksWith } from '../../../store/task-state.ts';
import { isReal } from '../../../system/disk/paths.ts';
import { makeIgnoredFolder } from '../../../system/disk/write.ts';
import type { Change, Repo } from '../../../system/git/repo.ts';
import { hasServices } from '../../checks/services.ts';
import { checkoutFor, hasOneCheckout } from '../../step/checkouts.ts';
import type { PhaseContext } from '../../step/context.ts';
import { readTestFiles } from './previous-source.ts';

// A proof comes before the review, so that the reviewer's prompt has its result. That of a new module is the slow kind, with
// mutants. While proofs find nothing to tell, it runs beside the review instead, and the reviewer gets its result in a file.

const PROOF_FILE = join(SCRATCH, 'proof');

export async function mayProveBesideReview(
  { run, snapshot }: PhaseContext,
  { task, rootKey, acceptedBy }: Attempt,
  changes: readonly Change[],
): Promise<boolean> {
  const { options } = run;
  const lastWasClean = tasksWith(snapshot.tasks, 'done').some(
    ([, { commit, evidence, proof }]) =>
      commit === snapshot.line.tip && evidence === 'proven' && !proof?.untested.length,
  );
  const isFirstAttempt = !stateOf(snapshot.tasks, rootKey).feedback && acceptedBy === undefined;
  const isReviewed = options.review === 'agent' && rulesFor(task).reviewed;
  const readsFile =
    !agentFor(options, 'review', { strong: false, model: null, fallback: false }).adapter.onlyEdits &&
    !hasOwnTemplate(run.files.templates, 'review');
  const sharesState = hasOneCheckout(run) || hasServices(run) || Boolean(options.share?.length);
  const isSafe = options.prove !== 'off' && lastWasClean && isFirstAttempt && isReviewed && readsFile && !sharesState;
  return isSafe && (await testsNewModule(run.repo, changes));
}

/** Whether a changed test names a new source file. It cannot pass without the change then, so the reviewer need not be told of that. */
async function testsNewModule(repo: Repo, changes: readonly Change[]): Promise<boolean> {
  const modules = changes.filter(({ path, before }) => !before && SOURCE.test(path) && !isTestFile(path));
  if (modules.length === 0) return false;
  const tests = await readTestFiles(
    repo,
    changes.filter(({ path }) => isTestFile(path)),
  );
  const imports = tests.flatMap(({ text }) => text.match(/^.*\b(import|require|from|use)\b.*$/gm) ?? []);
  const words = new Set(imports.join(' ').split(/[^\w-]+/));
  return modules.some(({ path }) => words.has(parse(path).name));
}

/** Writes what is known of the proof into the reviewer's checkout, and gives the path from there. */
export async function tellReviewerOfProof({ run }: PhaseContext, { findings }: Attempt): Promise<string> {
  const file = join((await checkoutFor(run, 'trial')).workdir, PROOF_FILE);
  const text = findings?.proof
    ? render(run.files.templates, 'proof', proofView(findings.proof)).trim() || 'The runs showed nothing either way.'
    : 'The runs have not ended yet. Look once more before your verdict, and then go on without them.';
  // The reviewer may have put a link there.
  if (isReal(dirname(file))) {
    makeIgnoredFolder(dirname(file));
    replaceFile(file, `${run.secrets.redact(text)}\n`);
  }
  return PROOF_FILE;
}
