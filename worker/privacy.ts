import { randomUUID } from 'node:crypto';
import { wantsPrivacy } from '../core/options/options.ts';
import { ADDRESS } from '../core/temporal/letters.ts';
import type { RunDefinition } from '../store/definition.ts';
import { listRuns } from '../store/runs.ts';
import { allWorkers } from './registry.ts';

// Which workflows are private, and how their owner addresses them.

export type Privacy = Pick<RunDefinition, 'isPrivate'>;

/** Whether a workflow is this run's, or one of its loops. */
export function belongsTo(run: Pick<RunDefinition, 'workflowId'>, workflowId: string): boolean {
  return `${workflowId}/`.startsWith(`${run.workflowId}/`);
}

/** How a long-lived worker on this cluster takes a new workflow. `address` is null for the embedded server. */
export function privacyOfNewRuns(home: string, address: string | null): Privacy {
  const isPrivate = address === null && !allWorkers(home).some(({ embedded, takesAnyone }) => embedded && takesAnyone);
  return { isPrivate };
}

/** A new execution is as private as a new run would be, whatever another worker made of the last. */
export function privacyOnRestart(home: string, { ownWorker, isPrivate, options, cluster }: RunDefinition): Privacy {
  return ownWorker ? { isPrivate: isPrivate || wantsPrivacy(options, cluster) } : privacyOfNewRuns(home, cluster);
}

/** The newest run of this installation that a workflow belongs to. */
export function runOfWorkflow(home: string, workflowId: string): RunDefinition | undefined {
  return listRuns(home).find(({ definition }) => belongsTo(definition, workflowId))?.definition;
}

export function privacyOf(home: string, address: string | null, workflowId: string): Privacy {
  return runOfWorkflow(home, workflowId) ?? privacyOfNewRuns(home, address);
}

/** The input of a workflow, as it is sent. */
export function inputFor({ isPrivate }: Privacy, type: string, workflowId: string, input: unknown): unknown {
  return isPrivate ? { ticket: randomUUID(), to: ADDRESS.start(type, workflowId), body: input } : input;
}

/** The payload of a signal or an Update, as it is sent. */
export function messageFor({ isPrivate }: Privacy, name: string, workflowId: string, body: unknown): unknown {
  return isPrivate ? { ticket: randomUUID(), to: ADDRESS.message(name, workflowId), body } : body;
}
