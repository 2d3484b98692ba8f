import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listSome } from '../../core/text.ts';
import { checkoutSchema } from '../../store/checkout.ts';
import { logFolders, relocate } from '../../store/files.ts';
import { privateCheckoutOf } from '../../store/home.ts';
import { describeLeftOut, worthAWarning } from '../../system/disk/copier.ts';
import { digest } from '../../system/disk/digest.ts';
import { movePath } from '../../system/disk/paths.ts';
import {
  makePrivateCheckout,
  type PrivateCheckout,
  releasePrivateCheckout,
} from '../../system/git/private-checkout.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

export interface ApartSpec {
  head: string;
  /** Gives the tree to check out. */
  tree(): string | Promise<string>;
  /** Ignored paths that the checkout does not get. */
  withheld?: readonly string[];
  /** The ignored paths that it gets, if not all. */
  only?: readonly string[];
}

/** A devcontainer has only the workspace's own folder. */
export function canCheckApart({ confinement }: Workspace): boolean {
  return confinement.kind !== 'devcontainer';
}

/** Runs `work` in a private checkout, and tells it what that goes without. A repeated activity gets the first result. */
export async function inPrivateCheckout<T>(
  step: Step,
  origin: Workspace,
  name: string,
  spec: ApartSpec,
  schema: z.ZodType<T>,
  work: (workspace: Workspace, tree: string, leftOut: readonly string[]) => Promise<NoInfer<T>>,
): Promise<T> {
  const { run } = step;
  const directory = privateCheckoutOf(run.directory);
  const earlier = step.cached(`${name}.private`, schema);
  // By now the folder may hold a later checkout of this step, in which a check is running.
  if (earlier) return earlier.value;
  const made = await step.once(
    `${name}.checkout`,
    z.object({ checkout: checkoutSchema, tree: z.string(), leftOut: z.array(z.string()).default([]) }),
    async () => {
      const tree = await spec.tree();
      const { root } = origin.repo.info;
      const withheld = [...(spec.withheld ?? []), ...logFolders(run.files).map((path) => origin.repo.path(path))];
      const { repo, copied, leftOut } = await makePrivateCheckout(origin.repo, directory, { ...spec, tree, withheld });
      announce(step, { copied, leftOut });
      const foreign = [...copied, ...leftOut].map((path) => join(repo.root, path));
      const workdir = movePath(origin.workdir, root, repo.root);
      mkdirSync(workdir, { recursive: true });
      return { checkout: { repo, workdir, files: relocate(run.files, root, repo.root), foreign }, tree, leftOut };
    },
  );
  const result = await work(run.open(made.checkout, step.path(`${name}.index`)), made.tree, made.leftOut);
  step.cache(`${name}.private`, result);
  await releasePrivateCheckout(origin.repo, directory);
  return result;
}

function announce(step: Step, { copied, leftOut }: Omit<PrivateCheckout, 'repo'>): void {
  const parts = [
    ...(copied.length > 0 ? [`has copies of ${listSome(copied)}`] : []),
    ...(leftOut.length > 0 ? [`goes without ${listSome(leftOut)}`] : []),
  ].join(', and ');
  if (parts) step.emit(`copies/${digest(parts)}`, { type: 'activity', text: `the private checkout ${parts}` });
  const missed = worthAWarning(leftOut);
  if (missed.length > 0) step.run.warn(describeLeftOut('a private checkout', missed));
}
