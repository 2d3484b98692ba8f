// The JSON Schemas of the answers that `answers.ts` reads, for the CLIs that can hold a model to one.

const text = (description: string) => ({ type: 'string', description });
const object = (properties: Record<string, object>, ...required: string[]) =>
  ({ type: 'object', properties, required }) as const;

const verdict = {
  why: text('The reason, in a sentence or two'),
  verdict: { type: 'string', enum: ['RUGGED', 'FRAGILE', 'UNKNOWN'] },
};

export const REVIEW_SCHEMA = object(
  {
    ...verdict,
    followUp: text('The title of the one task that would close the gap. Empty for RUGGED'),
    tests: { type: 'array', items: text('The path of a test file that you wrote, and that fails on this work') },
    rejected: { type: 'array', items: text('The path of a change to rule on that must not stand') },
    doubts: { type: 'array', items: text('Something about this work that you could not check') },
    notes: text("What became of a person's notes. Empty if there were none"),
  },
  'why',
  'verdict',
);

export const FINDINGS_SCHEMA = object(
  {
    ...verdict,
    findings: {
      type: 'array',
      items: object({ title: text('The task that would remedy it'), why: text('What is wrong') }, 'title', 'why'),
    },
  },
  'why',
  'verdict',
);

export const JUDGEMENT_SCHEMA = object(
  {
    why: text('What was observed'),
    score: { type: 'number', description: 'From 0 to 100' },
    hint: text('What would raise the score, as the prompt describes it'),
  },
  'why',
  'score',
);
