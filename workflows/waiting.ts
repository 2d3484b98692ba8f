import { condition } from '@temporalio/workflow';
import type { StepRef } from '../core/status/outcomes.ts';
import { oneLine } from '../core/text.ts';
import type { AnySession } from './session.ts';

/** Waits up to `ms`, which may be infinite, and says whether it has happened. */
export async function waitUntil(happened: () => boolean, ms: number, summary: string): Promise<boolean> {
  if (ms <= 0 || happened()) return happened();
  if (Number.isFinite(ms)) return condition(happened, Math.ceil(ms), { summary: oneLine(summary, 120) });
  await condition(happened);
  return true;
}

/** Waits for an activity, and has its processes ended on `stop --now`, at the duration cap, or to rotate a call. */
export async function awaitInterruptibly<T>(
  session: AnySession,
  step: StepRef,
  work: Promise<T>,
  rotatableCall?: number,
): Promise<T> {
  const isOver = hasSettled(work);
  const woken = (): boolean => isOver() || session.inbox.stop === 'now';
  const { rotateAfter } = session.limits;
  if (rotatableCall && rotateAfter && rotateAfter < session.timeLeftMs) {
    const inTime = await waitUntil(woken, rotateAfter, 'Rotate the context');
    if (!inTime) await session.activities('Rotate the context').interrupt(step, rotatableCall);
  }
  await waitUntil(woken, session.timeLeftMs, 'The duration cap');
  if (!isOver()) await session.activities('End the running process').interrupt(step, null);
  return work;
}

/** Waits for an activity that no cap cuts short, and has its processes ended on `stop --now`, though not before `graceMs`. */
export async function awaitUntilStopped<T>(
  session: AnySession,
  step: StepRef,
  work: Promise<T>,
  graceMs = 0,
): Promise<T> {
  const isOver = hasSettled(work);
  await waitUntil(isOver, graceMs, 'Time to finish after the stop');
  await condition(() => isOver() || session.inbox.stop === 'now');
  if (!isOver()) await session.activities('End the running process').interrupt(step, null);
  return work;
}

function hasSettled(work: Promise<unknown>): () => boolean {
  let settled = false;
  const settle = (): void => {
    settled = true;
  };
  work.then(settle, settle);
  return () => settled;
}
