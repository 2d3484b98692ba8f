import * as z from 'zod';
import * as is from './types.ts';

export const MAX_COMPONENTS = 1000;

const component = z.strictObject(
  {
    name: is.name,
    task: is.text.optional(),
    plan: is.text.optional(),
    interface: is.texts.transform((lines) => lines.join('\n')).optional(),
    files: is.texts.default([]),
    validation: is.text.optional(),
    depends_on: is.texts.default([]),
  },
  { error: 'expected a component with a name and a task' },
);

export const composeSchema = z.strictObject({
  components: z
    .array(component, { error: 'expected a list of components' })
    .min(1, 'expected at least one component')
    .max(MAX_COMPONENTS, `expected at most ${MAX_COMPONENTS} components`),
  integration: z
    .strictObject({ validation: is.text.optional() })
    .refine(({ validation }) => validation, 'its validation is empty. Give it a command, or remove both lines')
    .optional(),
  setup: is.text.optional(),
  copy: is.texts.optional(),
});

/** How many components are built at once without `--parallel`. */
export const DEFAULT_PARALLEL = 3;
