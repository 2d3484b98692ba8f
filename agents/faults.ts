import { oneLine } from '../core/text.ts';
import type { Fault } from './adapter.ts';

/** How the CLIs word a provider that is down or out of reach, where they give no HTTP status. */
const OUTAGE =
  /overloaded|high demand|at capacity|service unavailable|bad gateway|gateway time-?out|internal server error|connection (error|refused|failed|reset|closed)|(unable to|cannot) connect|waiting for network|fetch failed|error sending request|stream disconnected|socket hang up|request timed out|\b(ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b/i;

/**
 * Classifies an error that the CLI itself reported in a structured event. It is never given the agent's own text, in which
 * "429" may simply be part of the task.
 */
export function classifyFault(status: unknown, message: unknown, login: string, now = Date.now()): Fault {
  const text = String(message ?? 'an error without a message');
  const why = oneLine(text, 400);
  const code = Number(status) || Number(/\b(?:status|HTTP|error|code)\W{0,3}([45]\d\d)\b/i.exec(why)?.[1]);
  const resetAt = resetTime(text.slice(0, 4000), now);
  // OpenAI says this when the credit is gone. Gemini says it for a limit per minute, and adds when to retry.
  const isOverQuota = /exceeded your current quota|quota exceeded\. check your plan/i.test(why);
  const hasNoCredit = /credit balance|insufficient[ _](quota|credits?|balance)|out of credits/i.test(why);
  if (code === 402 || hasNoCredit || (isOverQuota && (resetAt === null || /\blimit: 0\b/.test(text)))) {
    return { kind: 'fatal', why: `the account has no credit (${why}). Add credit, then resume.` };
  }
  if (
    code === 429 ||
    isOverQuota ||
    /\b(usage|rate|session|weekly)[ _]limit|hit your limit|too many requests/i.test(why)
  ) {
    return { kind: 'limited', why, resetAt };
  }
  if (code === 408 || (code >= 500 && code < 600) || (!(code >= 400) && OUTAGE.test(why)))
    return { kind: 'outage', why };
  if (
    code === 401 ||
    code === 403 ||
    /not logged in|please (run \/)?log ?in|invalid.{0,10}api.key|api key not valid|unauthorized|authenticat/i.test(why)
  ) {
    return { kind: 'fatal', why: `the agent is not logged in (${why}). ${login}, then resume.` };
  }
  if (
    code === 404 ||
    /model.{0,60}(not found|does not exist|not supported|not available)|unknown model|ModelNotFound/i.test(why)
  ) {
    return { kind: 'fatal', why: `the model is unknown (${why}). Resume with another --model.` };
  }
  return { kind: 'failed', why };
}

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/**
 * The time in "Try again at 6:00 AM", "at Jan 2nd, 2027 6:00 AM" or "in 2 hours 5 minutes", on this machine's clock.
 */
export function resetTime(message: string, now: number): number | null {
  const span = /(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[dhms][a-z]*[, ]*(?:and )?)+)/i.exec(message)?.[1];
  if (span) {
    const parts = [...span.toLowerCase().matchAll(/([\d.]+) ?(ms|[dhms])/g)];
    return now + parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 1), 0);
  }
  const clock =
    /(?:again|resets?)(?: at)? (?:([a-z]{3})[a-z]* (\d+)[a-z]*,? (\d{4}),? )?(\d{1,2})(?::(\d\d))?\s?([ap])\.?m/i.exec(
      message,
    );
  if (!clock) return null;
  const [, month, day, year, hour, minute = 0, half] = clock;
  const reset = month ? new Date(`${month} ${day}, ${year}`) : new Date(now);
  reset.setHours((Number(hour) % 12) + (half?.toLowerCase() === 'p' ? 12 : 0), Number(minute), 0, 0);
  // The message gives whole minutes, so a time that has just passed means now, and not the same time tomorrow.
  if (!month && reset.getTime() < now - 5 * 60_000) reset.setDate(reset.getDate() + 1);
  return reset.getTime() || null;
}
