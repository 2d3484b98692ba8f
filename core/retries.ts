import type { CallEnd, Cut, Role } from './outcomes.ts';
import type { Limits, LoopState, Seat } from './state.ts';
import type { Ending } from './status.ts';
import { count } from './text.ts';

// What to do when an agent call comes back without an answer.

const LONGEST_PAUSE_MS = 15 * 60_000;
const SHORTEST_LIMIT_MS = 1000;
const MAX_ROTATIONS = 10;
const MAX_IDLE_ROTATIONS = 4;

/** The setbacks of one request so far. */
export interface Tally {
  failures: number;
  limits: number;
  rotations: number;
  idleRotations: number;
}

export const NO_SETBACKS: Tally = { failures: 0, limits: 0, rotations: 0, idleRotations: 0 };

export type Reaction =
  | { kind: 'accept' }
  | { kind: 'retry'; afterMs: number; why: string }
  | { kind: 'limit'; until: number; why: string }
  | { kind: 'hand-over'; why: string }
  | { kind: 'give-up'; cut: Omit<Cut, 'workDone'>; ending: Ending | null };

export function tallied(tally: Tally, end: CallEnd): Tally {
  return {
    failures: end.kind === 'failed' ? tally.failures + 1 : tally.failures,
    limits: end.kind === 'limited' ? tally.limits + 1 : tally.limits,
    rotations: end.kind === 'rotated' ? tally.rotations + 1 : tally.rotations,
    idleRotations: end.kind !== 'rotated' ? tally.idleRotations : end.changed ? 0 : tally.idleRotations + 1,
  };
}

/** `tally` includes this call. `random` is in [0, 1). */
export function reactTo(end: CallEnd, tally: Tally, limits: Limits, now: number, random: number): Reaction {
  switch (end.kind) {
    case 'answered':
      return { kind: 'accept' };
    case 'failed':
      if (tally.failures < limits.maxFailures) {
        return { kind: 'retry', afterMs: backoff(limits.retryDelay, tally.failures, random), why: end.why };
      }
      return giveUp(`${count(tally.failures, 'consecutive failure')} of the agent: ${end.why}`, 'escalated');
    case 'limited': {
      const guess = now + backoff(Math.max(limits.retryDelay, SHORTEST_LIMIT_MS), tally.limits, random);
      return { kind: 'limit', until: end.resetAt && end.resetAt > now ? end.resetAt : guess, why: end.why };
    }
    case 'rotated': {
      const idle = tally.idleRotations >= MAX_IDLE_ROTATIONS;
      if (!idle && tally.rotations < MAX_ROTATIONS) return { kind: 'hand-over', why: end.why };
      const why = `the agent was rotated ${tally.rotations} times${idle ? ' and has stopped changing anything' : ''}`;
      return { kind: 'give-up', cut: { why, counts: idle }, ending: null };
    }
    case 'timeout':
      return { kind: 'give-up', cut: { why: end.why, counts: true }, ending: null };
    case 'fatal':
      return giveUp(end.why, 'escalated');
    case 'capped':
      return giveUp(end.why, 'exhausted');
    case 'interrupted':
      return { kind: 'give-up', cut: { why: end.why, counts: false }, ending: null };
  }
}

function giveUp(reason: string, state: Ending['state']): Reaction {
  return { kind: 'give-up', cut: { why: reason, counts: false }, ending: { state, reason } };
}

/** Doubles with each failure, plus up to a quarter more so that parallel runs do not retry in step. */
export function backoff(firstMs: number, failures: number, random: number): number {
  const doubled = Math.min(firstMs * 2 ** Math.min(failures - 1, 30), Math.max(firstMs, LONGEST_PAUSE_MS));
  return Math.round(doubled * (1 + random / 4));
}

/** The agent to call for a role, or the time until which every agent that could take it is limited. */
export function seatFor(role: Role, state: LoopState, limits: Limits, now: number): Seat | number {
  const own: Seat = limits.hasReviewAgent && (role === 'review' || role === 'judge') ? 'review' : 'main';
  const seats: Seat[] = limits.hasFallback ? [own, 'fallback'] : [own];
  const until = (seat: Seat): number => state.limitedUntil[seat] ?? 0;
  return seats.find((seat) => until(seat) <= now) ?? Math.min(...seats.map(until));
}
