import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from '../../checkouts/checkout.ts';
import { show } from '../../checkouts/checkout.ts';
import type { Equipped, RunSetup } from '../../checkouts/environment/equipping.ts';
import { equip } from '../../checkouts/environment/index.ts';
import { InPlace } from '../../checkouts/in-place.ts';
import { isManifest } from '../../project/checks/dependencies.ts';
import type { Candidate } from '../../store/candidate.ts';
import { startConfinement } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { readText } from '../../system/disk/files.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import type { Purpose } from '../step/checkouts.ts';
import { checkoutFor, cloneFor } from '../step/checkouts.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { rescueStopFile } from '../step/stop-file.ts';
import { runCheck } from './check.ts';

/** A checkout for one use. It is set to its commit only when a process is about to start, so a repeated activity disturbs none. */
export interface Lease {
  readonly checkout: Checkout;
  /** Whether it has the commit's files for this use, with whatever has been done to them since. */
  isShown(): boolean;
  /** Gives it the commit's files, unless it has them for this use. */
  show(): Promise<void>;
  /** The same, with the project's environment. Gives the set-up's result if that failed. */
  ready(): Promise<Equipped['failure']>;
  /** Has the next `ready` set it to its commit again. */
  expire(): void;
}

export interface LeaseOptions {
  /** Git shows the difference from this earlier commit as uncommitted. */
  head?: string;
  /** The commit that it is built on, if it is work that is not verified. By default `head`. */
  base?: string;
  /** The ignored paths that it gets, if not all. */
  only?: readonly string[];
}

/** `name` tells this use from the step's others. */
export async function leaseAt(
  step: Step,
  purpose: Purpose,
  name: string,
  commit: string,
  { head = commit, base = head, only }: LeaseOptions = {},
): Promise<Lease> {
  const { run } = step;
  const checkout = await checkoutFor(run, purpose);
  const note = join(checkout.folder, 'use');
  const shown = `${run.definition.key} ${step.serial} ${commit} ${head}`;
  const inUse = `${shown} ${step.named(name)}`;
  const lease: Lease = {
    checkout,
    expire: () => rmSync(note, { force: true }),
    isShown: () => [shown, inUse].includes(readText(note)) && Boolean(checkout instanceof InPlace || checkout.commit),
    async show() {
      if (lease.isShown()) return;
      lease.expire();
      rescueStopFile(run, checkout);
      await show(checkout, commit, head);
      writeAtomically(note, shown, { flush: false });
    },
    async ready() {
      await lease.show();
      if (run.options.devcontainer && !run.hasContainer) await startConfinement(checkout);
      run.hasContainer = true;
      if (checkout instanceof InPlace) checkout.expectChanges();
      else if (readText(note) !== inUse) {
        const mayInstall = await mayInstallFor(run, base, commit);
        const { notes, warnings, failure } = await equip(checkout, setUpWith(step, name), { only, mayInstall });
        for (const text of notes) run.emit(`checkout/${digest(text)}`, step.iteration, { type: 'activity', text });
        for (const text of warnings) run.warn(text);
        if (failure) return failure;
      }
      writeAtomically(note, inUse, { flush: false });
      return null;
    },
  };
  return lease;
}

/** A lease for the work on a task. Git shows it as uncommitted, as agents expect. */
export function leaseWork(step: Step, purpose: Purpose, name: string, { base, commit }: Candidate): Promise<Lease> {
  return leaseAt(step, purpose, name, commit, { head: base });
}

/** Gives the trial checkout its files and copies before its first use, while an agent works in another. It runs no install. */
export async function prepareTrialCheckout(step: Step, commit: string): Promise<void> {
  try {
    const clone = await cloneFor(step.run, 'trial');
    if (clone.commit) return;
    rmSync(join(clone.folder, 'use'), { force: true });
    await show(clone, commit);
    const { warnings } = await equip(clone, setUpWith(step, 'ahead'), { mayInstall: false });
    for (const text of warnings) step.run.warn(text);
  } catch {
    // Its first use meets the same fault, and tells of it.
  }
}

/**
 * An install runs its packages' scripts. So none runs for a branch under review, which may be a stranger's, or for the
 * changed manifests of an agent that may not install.
 */
async function mayInstallFor({ definition, options, repo }: Run, base: string, commit: string): Promise<boolean> {
  if (definition.job.reviewSince) return false;
  // Nothing keeps a custom agent from installing by itself.
  if (options.allowInstall || options.allowDangerous || options.agentCmd) return true;
  return !(await repo.changes(base, commit)).some(({ path }) => isManifest(path) || LOCKFILE.test(path));
}

function setUpWith(step: Step, use: string): RunSetup {
  return (place, name, command, env) =>
    runCheck(step, place, `${use}-${name}`, command, { isSetup: true, mayBeEmpty: true, env });
}
