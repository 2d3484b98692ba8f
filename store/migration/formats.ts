import * as z from 'zod';
import { changeSchema, gitEntrySchema, headSchema, repoInfoSchema } from '../../system/git/repo.ts';

// Format 1, which releases 0.1.0 and 0.2.0 wrote. Only the fields that the migration looks at are named. What 0.1.0
// lacks has a default.

const texts = z.array(z.string()).default([]);
const byKey = <T extends z.ZodType>(value: T) => z.record(z.string(), value).default({});
const changes = z.array(changeSchema);

/** `run.json`. `origin` was the person's folder, and `workdir` the same or a git worktree that the engine had made. */
export const oldDefinitionSchema = z.looseObject({
  version: z.literal(1),
  key: z.string(),
  isPrivate: z.boolean().default(false),
  origin: z.string(),
  originRepo: repoInfoSchema,
  workdir: z.string(),
  repo: repoInfoSchema.extend({ kind: z.enum(['user', 'worktree', 'shadow']) }),
  start: headSchema,
  given: z.looseObject({}),
  options: z.looseObject({ records: z.string().default('commit') }),
  files: z.looseObject({ scratch: z.string(), vacated: texts }),
  foreign: texts,
});
export type OldDefinition = z.infer<typeof oldDefinitionSchema>;

const inbox = z.looseObject({ notes: texts, standing: texts });

/** A loop's or a build's. */
const stateSchema = inbox.extend({
  serial: z.number(),
  workDone: z.boolean().default(false),
  due: z.array(z.looseObject({ kind: z.string() })).default([]),
  components: z.array(z.looseObject({ name: z.string(), inbox: inbox.nullable() })).optional(),
});

/** `facts.json`. */
export const oldFactsSchema = z.looseObject({
  state: stateSchema.nullable().default(null),
  results: byKey(z.unknown()),
  current: z.string().nullable().default(null),
  attempt: z
    .looseObject({
      rootKey: z.string(),
      notes: texts,
      findings: z.object({ changes }).nullable(),
    })
    .nullable()
    .default(null),
  /** The uncommitted work: each file as agents first found it, and as they left it. */
  touched: byKey(z.object({ before: gitEntrySchema, after: gitEntrySchema })),
  strays: texts,
  handedOver: texts,
  parked: byKey(z.object({ ref: z.string(), changes })),
  refused: byKey(z.object({ iteration: z.number(), changes, why: z.string() })),
  blocked: byKey(z.string()),
  feedback: byKey(z.string()),
  questions: byKey(z.string()),
  evidence: byKey(z.string()),
  redAtRest: texts,
  noteOutcomes: z.array(z.object({ note: z.string(), outcome: z.string() })).default([]),
  decisionsTaken: byKey(z.string()),
});
export type OldFacts = z.infer<typeof oldFactsSchema>;

/** `decisions.json`. An acceptance held the changes that it accepts. */
export const oldDecisionsSchema = z.object({
  version: z.literal(1),
  decisions: z.array(z.looseObject({ kind: z.string(), changes: changes.optional() })),
});
