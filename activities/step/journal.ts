import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { LoopState } from '../../core/policy/state.ts';
import { pruneTests } from '../../store/tests.ts';
import { viewOf } from '../../store/view.ts';
import { listDirectory } from '../../system/disk/files.ts';
import type { PhaseContext } from './context.ts';
import type { Step } from './step.ts';

/** Saves the workflow's state. No earlier step can be repeated after that, so their cached values are deleted. */
export function beginStep({ run, step, snapshot }: PhaseContext, state: LoopState): void {
  const steps = join(run.directory, 'steps');
  for (const name of listDirectory(steps).filter((serial) => Number(serial) < (snapshot.workflow?.serial ?? 0))) {
    rm(join(steps, name), { recursive: true, force: true }).catch(() => undefined);
  }
  snapshot.results = Object.fromEntries(
    Object.entries(snapshot.results).filter(([key]) => key.startsWith(`${step.serial}/`)),
  );
  pruneTests(run, snapshot.checks);
  snapshot.workflow = state;
  snapshot.planning.picked = null;
  if (!state.workDone) snapshot.attempt = null;
}

/** For a wait of unknown length, which is in the log once however often the run looks again. */
export function sayWaiting(step: Step, why: string): void {
  const { home, definition, secrets } = step.run;
  const { state, reason } = viewOf(home, definition).status;
  if (state !== 'waiting' || reason !== secrets.redact(why))
    step.emit(`waiting-${Date.now()}`, { type: 'waiting', why, until: null });
}
