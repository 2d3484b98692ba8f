import type { CallEnd, Interruption, Role } from '../status/outcomes.ts';
import type { Ending } from '../status/status.ts';
import { count } from '../text.ts';
import type { AgentChoice, Limits, LoopState } from './state.ts';

// What to do when an agent call comes back without an answer.

const LONGEST_PAUSE_MS = 15 * 60_000;
const SHORTEST_LIMIT_MS = 1000;
const SHORTEST_OUTAGE_MS = 100;
/** After an outage has lasted this long, the person is told. */
export const LONG_OUTAGE_MS = 15 * 60_000;
const MAX_ROTATIONS = 10;
const MAX_IDLE_ROTATIONS = 4;

/** The failures, usage limits, outages and rotations that one request for an answer has met so far. */
export interface Setbacks {
  failures: number;
  limits: number;
  rotations: number;
  idleRotations: number;
  /** The outage that the latest calls have all met, with the times of its start and of the last call. */
  outage: { calls: number; since: number; lastAt: number } | null;
}

export const NO_SETBACKS: Setbacks = { failures: 0, limits: 0, rotations: 0, idleRotations: 0, outage: null };

export type Reaction =
  | { kind: 'accept' }
  | { kind: 'retry'; afterMs: number; why: string }
  /** The agent is not called again before `until`. `why` names the limit or the outage. */
  | { kind: 'limit'; cause: 'usage limit' | 'outage'; until: number; why: string }
  | { kind: 'hand-over'; why: string }
  | { kind: 'give-up'; interruption: Omit<Interruption, 'workDone'>; ending: Ending | null };

export function countSetback(setbacks: Setbacks, end: CallEnd, now: number): Setbacks {
  const { outage } = setbacks;
  return {
    outage:
      end.kind === 'outage'
        ? { calls: (outage?.calls ?? 0) + 1, since: outage?.since ?? now - end.lastedMs, lastAt: now }
        : null,
    failures: end.kind === 'failed' ? setbacks.failures + 1 : setbacks.failures,
    limits: end.kind === 'limited' ? setbacks.limits + 1 : setbacks.limits,
    rotations: end.kind === 'rotated' ? setbacks.rotations + 1 : setbacks.rotations,
    idleRotations: end.kind !== 'rotated' ? setbacks.idleRotations : end.changed ? 0 : setbacks.idleRotations + 1,
  };
}

/** `setbacks` includes this call. `random` is in [0, 1). */
export function reactTo(end: CallEnd, setbacks: Setbacks, limits: Limits, now: number, random: number): Reaction {
  switch (end.kind) {
    case 'answered':
      return { kind: 'accept' };
    case 'failed':
      if (setbacks.failures < limits.maxFailures) {
        return { kind: 'retry', afterMs: backoff(limits.retryDelay, setbacks.failures, random), why: end.why };
      }
      return giveUp(`${count(setbacks.failures, 'consecutive failure')} of the agent: ${end.why}`, 'escalated');
    case 'limited': {
      const guess = now + backoff(Math.max(limits.retryDelay, SHORTEST_LIMIT_MS), setbacks.limits, random);
      return {
        kind: 'limit',
        cause: 'usage limit',
        until: end.resetAt && end.resetAt > now ? end.resetAt : guess,
        why: end.why,
      };
    }
    case 'outage': {
      const { calls = 1, since = now } = setbacks.outage ?? {};
      const next = now + backoff(Math.max(limits.retryDelay, SHORTEST_OUTAGE_MS), calls, random);
      // One more call is made at the moment at which the person would have to be told.
      const tellAt = since + LONG_OUTAGE_MS;
      return { kind: 'limit', cause: 'outage', until: tellAt > now ? Math.min(next, tellAt) : next, why: end.why };
    }
    case 'rotated': {
      const idle = setbacks.idleRotations >= MAX_IDLE_ROTATIONS;
      if (!idle && setbacks.rotations < MAX_ROTATIONS) return { kind: 'hand-over', why: end.why };
      const why = `the agent was rotated ${setbacks.rotations} times${idle ? ' and has stopped changing anything' : ''}`;
      return { kind: 'give-up', interruption: { why, counts: idle }, ending: null };
    }
    case 'timeout':
      return { kind: 'give-up', interruption: { why: end.why, counts: true }, ending: null };
    case 'fatal':
      return giveUp(end.why, 'escalated');
    case 'capped':
      return giveUp(end.why, 'exhausted');
    case 'interrupted':
      return { kind: 'give-up', interruption: { why: end.why, counts: false }, ending: null };
  }
}

/** Whether the call that turned `before` into `after` is the first to find that the outage is a long one. */
export function outageBecameLong(before: Setbacks, after: Setbacks): boolean {
  const isLong = ({ outage }: Setbacks): boolean => outage !== null && outage.lastAt - outage.since >= LONG_OUTAGE_MS;
  return isLong(after) && !isLong(before);
}

function giveUp(reason: string, state: Ending['state']): Reaction {
  return { kind: 'give-up', interruption: { why: reason, counts: false }, ending: { state, reason } };
}

/** Doubles with each failure, plus up to a quarter more so that parallel runs do not retry in step. */
export function backoff(firstMs: number, failures: number, random: number): number {
  const doubled = Math.min(firstMs * 2 ** Math.min(failures - 1, 30), Math.max(firstMs, LONGEST_PAUSE_MS));
  return Math.round(doubled * (1 + random / 4));
}

/** The agent to call for a role, or the time until which every agent that could take it is limited. */
export function chooseAgent(
  role: Role,
  state: LoopState,
  limits: Limits,
  now: number,
  candidate?: number,
): AgentChoice | number {
  const isReview = limits.hasReviewAgent && (role === 'review' || role === 'judge');
  const own: AgentChoice = candidate ? `candidate-${candidate}` : isReview ? 'review' : 'main';
  const agents: AgentChoice[] = limits.hasFallback ? [own, 'fallback'] : [own];
  const until = (agent: AgentChoice): number => state.limitedUntil[agent] ?? 0;
  return agents.find((agent) => until(agent) <= now) ?? Math.min(...agents.map(until));
}
