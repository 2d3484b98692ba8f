import type { RunEvent } from '../status/events.ts';

/** A longer silence is a reboot or a sleep, unless a call or a check turns out to have lasted through it. */
const LONGEST_SILENCE_MS = 5 * 60_000;

/** The time for which a run has been at work. It stands still while the run has ended, is queued, or awaits news. */
export class Clock {
  private readonly pauses: { from: number; to: number }[] = [];
  private first = 0;
  private last = 0;
  /** Until when silence is expected. Null while the clock stands still. */
  private expectedUntil: number | null = null;

  add(event: RunEvent): void {
    const { at } = event;
    this.first ||= at;
    const isIdle = this.expectedUntil === null || at - Math.max(this.last, this.expectedUntil) > LONGEST_SILENCE_MS;
    if (this.last && isIdle)
      this.pauses.push({ from: Math.max(this.last, Math.min(this.expectedUntil ?? 0, at)), to: at });
    const lasted = event.type === 'called' ? event.call.durationMs : event.type === 'checked' ? event.durationMs : 0;
    for (const pause of lasted > 0 ? this.pauses.slice(-20) : [])
      pause.to = Math.max(pause.from, Math.min(pause.to, at - lasted));
    this.last = at;
    if (event.type === 'waiting' && !event.component) this.expectedUntil = event.until;
    else if (event.type === 'waiting') this.expectedUntil = Math.max(this.expectedUntil ?? 0, event.until ?? 0);
    else if (event.type === 'ended') this.expectedUntil = null;
    else if (event.type !== 'warning')
      this.expectedUntil = event.component ? Math.max(this.expectedUntil ?? 0, at) : at;
  }

  /** The time of work up to a moment. */
  at(moment: number): number {
    const paused = this.pauses.reduce((sum, { from, to }) => sum + Math.max(0, Math.min(to, moment) - from), 0);
    return Math.max(0, moment - this.first - paused);
  }

  get total(): number {
    return this.at(this.last);
  }

  /** The moment of the last event, from which a live page counts on. Null while the clock stands still. */
  get runsSince(): number | null {
    return this.expectedUntil === null ? null : this.last;
  }
}
