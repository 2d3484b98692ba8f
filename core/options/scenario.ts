import * as z from 'zod';
import * as is from './types.ts';

export const scenarioSchema = z.object({
  name: is.text,
  description: is.text.optional(),
  tier: is.whole(1, 3).default(1),
  component: is.text.optional(),
  setup: is.texts.default([]),
  steps: z
    .array(z.object({ action: is.text, expect: is.texts }), { error: 'expected a list of steps' })
    .min(1, 'expected at least one step with an action and an expect'),
});

export type Scenario = z.output<typeof scenarioSchema>;
