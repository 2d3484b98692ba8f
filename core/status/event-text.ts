import { formatDuration } from '../duration.ts';
import { count, dollars, oneLine } from '../text.ts';
import type { RunEvent } from './events.ts';

export type Tone = 'plain' | 'quiet' | 'heading' | 'good' | 'bad' | 'notice';

/** An event as one line of the run log, or null for an event that only moves the live display. */
export function describeEvent(event: RunEvent): { text: string; tone: Tone } | null {
  const described = describe(event);
  if (!described) return null;
  const [tone, text] = described;
  const indent = tone === 'heading' || event.type === 'ended' || event.type === 'component' ? '' : '  ';
  return {
    tone,
    text: `${event.component ? `[${event.component}] ` : ''}${indent}${event.candidate ? `[${event.candidate}] ` : ''}${oneLine(text, 1200)}`,
  };
}

function describe(event: RunEvent): [Tone, string] | null {
  switch (event.type) {
    case 'phase':
    case 'checking':
    case 'question':
    case 'dialogue':
    case 'task':
    case 'said':
    case 'noted':
    case 'undone':
      return null;
    case 'started':
      return event.resumed ? ['heading', 'Resumed'] : null;
    case 'iteration':
      return ['heading', `Iteration ${event.iteration}: ${event.task} ${event.title}`];
    case 'section':
      return ['heading', event.text];
    case 'calling':
      return ['quiet', `${event.role}: ${event.agent}${event.model ? ` (${event.model})` : ''}`];
    case 'activity':
      return ['quiet', `· ${event.text}`];
    case 'called': {
      const { role, outcome, durationMs, costUsd, estimated } = event.call;
      const cost = costUsd === null ? '' : `, ${estimated ? 'about ' : ''}${dollars(costUsd)}`;
      const text = `${role} ${outcome} (${formatDuration(durationMs)}${cost})`;
      return outcome === 'answered' ? ['quiet', text] : ['notice', `${text}: ${event.why}`];
    }
    case 'checked':
      return [
        event.green ? 'good' : 'bad',
        `${event.green ? 'green' : 'red'}: ${oneLine(event.command, 100)} (${event.summary}, ${formatDuration(event.durationMs)})`,
      ];
    case 'verdict':
      return [
        event.verdict === 'RUGGED' ? 'good' : 'bad',
        `verdict${event.inline ? ' (inline fallback)' : ''}: ${event.verdict ?? 'none'}${event.why && `, ${oneLine(event.why, 300)}`}`,
      ];
    case 'pictures': {
      const faults = event.after.flatMap(({ label, notes }) => notes.map((note) => `${label}: ${note}`));
      return [faults.length > 0 ? 'notice' : 'quiet', [count(event.after.length, 'picture'), ...faults].join('. ')];
    }
    case 'measured':
      return ['plain', `metric: ${event.text}`];
    case 'recorded':
      if (event.isMeasured && event.result !== 'cut')
        return event.result === 'verified'
          ? ['good', `kept: ${event.commit ?? event.why}`]
          : ['notice', `thrown away: ${event.why}`];

      if (event.result !== 'verified') return [event.result === 'failed' ? 'bad' : 'notice', `not done: ${event.why}`];
      return ['good', `done (${event.done}/${event.total}): ${event.commit ?? event.why}`];
    case 'candidates': {
      const told = event.standings.map(
        ({ number, agent, hasWon, costUsd }) =>
          `${number} ${agent}${costUsd === null ? '' : ` ${dollars(costUsd)}`}${hasWon ? ' (the winner)' : ''}`,
      );
      return ['plain', `candidates: ${told.join(', ')}`];
    }
    case 'decision':
      return ['notice', event.text];
    case 'warning':
      return ['notice', `warning: ${event.text}`];
    case 'waiting':
      if (event.until === null) return ['notice', event.why];
      return ['notice', `waiting ${formatDuration(Math.max(0, event.until - event.at))}: ${event.why}`];
    case 'component': {
      const { name, state, reason } = event.summary;
      if (state === 'pending') return null;
      const tone = state === 'done' ? 'good' : state === 'running' ? 'plain' : 'bad';
      return [tone, `[${name}] ${event.stage}${reason ? `: ${reason}` : ''}`];
    }
    case 'ended':
      if (event.component) return null;
      return [event.status.state === 'done' ? 'good' : 'bad', `${event.status.state}: ${event.status.reason}`];
  }
}

export function logLine(event: RunEvent): string | null {
  const described = describeEvent(event);
  return described && `${new Date(event.at).toISOString()} ${described.text}`;
}
