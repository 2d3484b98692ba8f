import { agentFor } from '../../agents/index.ts';
import type { CallOptions } from '../../core/status/outcomes.ts';
import { permissionsFor } from '../../project/checks/permissions.ts';
import type { Call } from '../calls/call.ts';
import { hasOneCheckout, placeOfAgent } from '../step/checkouts.ts';
import type { Run } from '../step/run.ts';

/**
 * A reviewer may do what an implementer may, if its checkout is thrown away. It only reads a branch that may be a
 * stranger's, and so does an agent that can run no command.
 */
export async function reachOfReviewer(
  run: Run,
  order: CallOptions,
  checks: readonly (string | null)[],
): Promise<Pick<Call, 'access' | 'permissions'>> {
  const isStrangers = run.definition.job.reviewSince && !run.options.allowRun;
  if (isStrangers || hasOneCheckout(run) || agentFor(run.options, 'review', order).adapter.onlyEdits)
    return { access: 'read' };
  return { access: 'edit', permissions: permissionsFor(run.definition, checks, [], await placeOfAgent(run, 'trial')) };
}
