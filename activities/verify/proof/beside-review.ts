import { dirname, join } from 'node:path';
import { agentFor } from '../../../agents/index.ts';
import { isReal } from '../../../checkouts/copying/copier.ts';
import { replaceFile } from '../../../checkouts/git/folder.ts';
import { rulesFor } from '../../../core/tasks/origins.ts';
import { hasOwnTemplate, render } from '../../../project/prompts/render.ts';
import { proofView } from '../../../project/prompts/views.ts';
import type { Attempt } from '../../../store/attempt.ts';
import { SCRATCH } from '../../../store/files.ts';
import { stateOf, tasksWith } from '../../../store/task-state.ts';
import { makeIgnoredFolder } from '../../../system/disk/write.ts';
import { hasServices } from '../../checks/services.ts';
import { checkoutFor, hasOneCheckout } from '../../step/checkouts.ts';
import type { PhaseContext } from '../../step/context.ts';

// A proof comes before the review, so that the reviewer's prompt has its result. While proofs find nothing to tell, the
// next one runs beside the review instead, and the reviewer gets its result in a file.

const PROOF_FILE = join(SCRATCH, 'proof.md');

export function mayProveBesideReview({ run, snapshot }: PhaseContext, { task, rootKey, acceptedBy }: Attempt): boolean {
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
  return options.prove !== 'off' && lastWasClean && isFirstAttempt && isReviewed && readsFile && !sharesState;
}

/** Writes what is known of the proof into the reviewer's checkout, and gives the path from there. */
export async function tellReviewerOfProof({ run }: PhaseContext, { findings }: Attempt): Promise<string> {
  const file = join((await checkoutFor(run, 'trial')).workdir, PROOF_FILE);
  const text = findings?.proof
    ? render(run.files.templates, 'proof', proofView(findings.proof)).trim() || 'The runs showed nothing either way.'
    : 'The runs have not ended yet. Look again later.';
  // The reviewer may have put a link there.
  if (isReal(dirname(file))) {
    makeIgnoredFolder(dirname(file));
    replaceFile(file, `${run.secrets.redact(text)}\n`);
  }
  return PROOF_FILE;
}
