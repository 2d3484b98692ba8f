import { z } from 'zod';
import type { Checkout } from '../../checkouts/checkout.ts';
import { InPlace } from '../../checkouts/in-place.ts';
import { describeFailure } from '../../checkouts/services.ts';
import { lastChars, listSome, plainText } from '../../core/text.ts';
import { adviceOnRefusedMessage, firstAccepted } from '../../project/checks/rehearsal.ts';
import type { Candidate } from '../../store/candidate.ts';
import { candidateSchema } from '../../store/candidate.ts';
import { refsOf } from '../../store/definition.ts';
import { unconfined } from '../../system/confinement.ts';
import type { AddedSecret } from '../../system/git/added-secrets.ts';
import { describeAdded } from '../../system/git/added-secrets.ts';
import { capture } from '../../system/git/capture.ts';
import { orNull, WITH_HOOKS } from '../../system/git/git.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import { redact } from '../../system/secrets.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import { runHook } from '../checks/hooks.ts';
import { leaseWork } from '../checks/lease.ts';
import { revise } from '../step/candidates.ts';
import { secretsIn } from '../step/checkouts.ts';
import type { Step } from '../step/step.ts';

// Makes a real commit of a candidate, as `git commit` would in the person's repository: signed, and through their hooks.

/** A commit may finish after `stop --now`, unless a hook holds it up for this long. */
const STOP_PATIENCE_MS = 3000;
const MARK = 'ralph-commit';

/** HEAD is put back, since under `--in-place` it is the person's branch, which only landing moves. */
const SCRIPT = `cd "$1" || exit
[ "$(git rev-parse HEAD)" = "$2" ] || { echo "HEAD has moved"; exit 1; }
git read-tree --reset "$3" && git ${WITH_HOOKS.join(' ')} commit -q --allow-empty --cleanup=whitespace -m "$4" || exit
made=$(git rev-parse HEAD) && git -c core.hooksPath=/dev/null update-ref HEAD "$2" && printf '\\n${MARK} %s\\n' "$made"`;

/** What keeps git itself from committing, whatever the work is. */
const GITS_OWN =
  /Unable to create '.*\.lock'|gpg failed|failed to sign|No space left|unable to auto-detect|HEAD has moved/i;

const committedSchema = z.object({
  result: z.union([
    z.object({ sha: z.string() }),
    /** A hook's objection to the files. */
    z.object({ refusal: z.string() }),
    /** What a person must do. */
    z.object({ obstacle: z.string() }),
    z.object({ interrupted: z.literal(true) }),
  ]),
  /** The candidate with what the hooks changed in its files or added to it, if they did. */
  reformatted: candidateSchema.nullable(),
});
export type Committed = z.infer<typeof committedSchema>;

/** Keeps the commit under `ref`. `messages` are the ways to word it: no agent is paid because a hook refuses one. */
export async function commitCandidate(
  step: Step,
  name: string,
  candidate: Candidate,
  { messages, ref }: { messages: readonly string[]; ref: string },
): Promise<Committed> {
  const { run } = step;
  const attempt = (id: string): Promise<Committed> =>
    step.once(id, committedSchema, () =>
      commit(step, id, candidate, messages[run.definition.learned.wording] ?? messages[0] ?? '', ref),
    );
  const wording = await step.once(`${name}.wording`, z.number(), () => run.definition.learned.wording);
  const first = await attempt(name);
  if (!('refusal' in first.result) || first.reformatted) return first;
  const refusal = await chooseWording(step, name, candidate, messages);
  if (step.isInterrupted()) return { result: { interrupted: true }, reformatted: null };
  if (refusal) return { result: { obstacle: adviceOnRefusedMessage(refusal) }, reformatted: null };
  return run.definition.learned.wording === wording ? first : attempt(`${name}-reworded`);
}

async function commit(
  step: Step,
  name: string,
  candidate: Candidate,
  message: string,
  ref: string,
): Promise<Committed> {
  const { run } = step;
  const { base } = candidate;
  const { hasHooks } = run.repo;
  if (!hasHooks && (await orNull(run.repo.git(['config', '--bool', 'commit.gpgSign']))) !== 'true') {
    const sha = await run.repo.commit(candidate.commit, [base], `${message.trimEnd()}\n`);
    await run.repo.git(['update-ref', ref, sha]);
    return { result: { sha }, reformatted: null };
  }

  const lease = await leaseWork(step, 'work', name, candidate);
  const { checkout } = lease;
  const argv = ['sh', '-c', SCRIPT, MARK, checkout.repo.info.root, base, candidate.commit, message];
  // Only hooks can be an agent's code. Without any, signing may reach the person's keys.
  const place = hasHooks ? checkout : unconfined(checkout);
  const {
    finished,
    output,
    failure: unstarted,
  } = await runCommand(
    step,
    place,
    `${name}.git`,
    { argv, env: checkout.repo.env, commits: true },
    {
      patienceMs: STOP_PATIENCE_MS,
      // That hook may run the tests.
      hasServices: hookCommand(run.repo.info, 'pre-commit') !== null,
      async beforeLaunch() {
        lease.expire();
        await lease.ready();
        return true;
      },
    },
  );
  if (finished.end === 'halt') return { result: { interrupted: true }, reformatted: null };
  if (unstarted)
    return { result: { obstacle: `for the commit's hooks, ${describeFailure(unstarted)}` }, reformatted: null };
  const sha = [...output.matchAll(new RegExp(`^${MARK} ([0-9a-f]+)$`, 'gm'))].at(-1)?.[1];
  const reformatted = await changedByHooks(step, checkout, candidate, sha);
  if (sha) {
    const secrets = await secretsIn(run, checkout.repo, base, await checkout.repo.changes(candidate.commit, sha));
    if (secrets.length > 0) return { result: { obstacle: adviceOnSecrets(secrets) }, reformatted: null };
    if (!reformatted) await checkout.publish(sha, ref);
    return { result: { sha }, reformatted };
  }
  const failure = lastChars(redact(plainText(output)).trim(), 6000) || describeEnd(finished, run.options.checkTimeout);
  const isGits = !hasHooks || GITS_OWN.test(failure);
  return { result: isGits ? { obstacle: `git could not commit: ${failure}` } : { refusal: failure }, reformatted };
}

export function adviceOnSecrets(secrets: readonly AddedSecret[]): string {
  return `the commit would hold a secret: ${listSome(secrets.map(describeAdded))}. Remove it, or allow the file with --allow-file, then resume`;
}

/** Some hooks stage their changes, some leave them unstaged, and some fail because they made any. */
async function changedByHooks(
  step: Step,
  checkout: Checkout,
  candidate: Candidate,
  sha: string | undefined,
): Promise<Candidate | null> {
  const { repo } = checkout;
  const offered = new Set((await repo.changes(candidate.base, sha ?? candidate.commit)).map(({ path }) => path));
  // Under `--in-place`, the plan in the folder is the person's copy, and not the one that was offered.
  const skips = (path: string): boolean => !offered.has(path) || (checkout instanceof InPlace && checkout.skips(path));
  const { tree } = await capture(checkout, sha ?? candidate.commit, { skips, allows: () => true });
  const changes = await repo.changes(candidate.commit, tree);
  if (changes.length === 0 || (await secretsIn(step.run, repo, candidate.base, changes)).length > 0) return null;
  const revised = await revise(step, candidate, changes, {
    checkout,
    ref: `${refsOf(step.run.definition)}/reformatted`,
  });
  return { ...revised, work: candidate.work };
}

/** Finds a wording that the hooks take, and remembers it for the run. Gives why they take none, or null. */
export async function chooseWording(
  step: Step,
  name: string,
  candidate: Candidate,
  messages: readonly string[],
): Promise<string | null> {
  const { run } = step;
  if (!hookCommand(run.repo.info, 'commit-msg')) return null;
  const schema = z.union([z.object({ wording: z.number() }), z.object({ refusal: z.string() })]);
  const choice = await step.once(`${name}.accepted`, schema, async () => {
    const lease = await leaseWork(step, 'work', `${name}-wording`, candidate);
    await lease.ready();
    return firstAccepted(lease.checkout.repo, messages, run.definition.learned.wording, (id, hook) =>
      runHook(step, lease.checkout, `${name}-${id}`, hook),
    );
  });
  if ('refusal' in choice) return choice.refusal;
  run.learn({ wording: choice.wording });
  return null;
}
