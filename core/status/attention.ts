/** What a person should look at, most important first, each with the heading that it stands under. */
export const ATTENTION = {
  ending: 'Why it is not done',
  'not-landed': 'Finished work that has not landed',
  question: 'Questions',
  scenario: 'Scenarios that fall short',
  blocked: 'Blocked',
  skipped: 'Skipped by a person',
  'weak-evidence': 'Done with weak evidence',
  doubt: 'What an agent could not check',
  'accepted-change': 'Changes to tests, their set-up or the spec',
  dependency: 'New dependencies',
  flake: 'Flaky tests',
  'known-failure': 'Known failures, from before the run',
  'saved-copy': 'Saved copies, listed by `ralph saved`',
  note: 'Your notes',
  warning: 'Warnings',
} as const;
export type AttentionKind = keyof typeof ATTENTION;

export interface Attention {
  kind: AttentionKind;
  text: string;
}

/** With the id of the task or component that it is about, for a page that leads there. */
export type PlacedAttention = Attention & { task?: string };

/** What a person has asked for, and what they should look at. */
export interface Briefing {
  /** The sentence that the run or its plan came from, or else the plan's own goal. Empty if there is none. */
  request: string;
  attention: Attention[];
  /** The ids of the tasks that `accept` would take. */
  acceptable: string[];
  /** The commands that would get the run going, best first. */
  commands: string[];
  /** What a person has said to the run that has not had its effect yet. */
  pending: string[];
}

export function groupAttention<T extends Attention>(
  all: readonly T[],
): { kind: AttentionKind; title: string; items: T[] }[] {
  return Object.entries(ATTENTION)
    .map(([kind, title]) => ({ kind: kind as AttentionKind, title, items: all.filter((item) => item.kind === kind) }))
    .filter(({ items }) => items.length > 0);
}
