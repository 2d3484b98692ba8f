import * as z from 'zod';
import type { Finding, Judgement, Review } from '../core/answers/answers.ts';
import type { Doubt } from '../core/answers/doubts.ts';
import { type ParsedOptions, withDefaults } from '../core/options/options.ts';
import type { BuildState, ComponentState } from '../core/policy/build.ts';
import type { Inbox } from '../core/policy/inbox.ts';
import type { LoopState, PendingStep, TaskHistory } from '../core/policy/state.ts';
import type { Picture } from '../core/status/events.ts';
import { type LedgerEntry, type RunEvent, type Tokens, WARNING_KINDS } from '../core/status/events.ts';
import type { CallEnd, Role, TaskRef, Verdict } from '../core/status/outcomes.ts';
import type { ComponentSummary, Ending, EndState, Phase, RunState, RunStatus } from '../core/status/status.ts';
import type { RunView } from '../core/status/view.ts';
import { type Convention, STYLES } from '../core/tasks/commit-message.ts';
import type { ProofSummary } from '../core/tasks/evidence.ts';
import { EVIDENCE } from '../core/tasks/evidence.ts';
import type { GraphNode } from '../core/tasks/graph.ts';
import type { Task, TaskOrigin, TaskStatus, TaskSummary, TaskTable } from '../core/tasks/task.ts';

// The stored form of the types in core/. They are here so that the workflow bundle, which imports core/, needs no zod.

const taskStatusSchema = z.enum([
  'pending',
  'in_progress',
  'done',
  'blocked',
  'skipped',
]) satisfies z.ZodType<TaskStatus>;

const taskOriginSchema = z.enum([
  'plan',
  'issue',
  'request',
  'gates',
  'check',
  'repair',
  'scenarios',
  'finding',
  'review',
  'fresh',
  'land',
  'metric',
  'ci',
  'comment',
  'conflict',
]) satisfies z.ZodType<TaskOrigin>;

export const proofSummarySchema = z.object({
  tests: z.array(z.string()),
  how: z.enum(['check', 'test', 'mutant']),
  untested: z.array(z.string()),
}) satisfies z.ZodType<ProofSummary>;

export const taskSummarySchema = z.object({
  id: z.string(),
  title: z.string(),
  status: taskStatusSchema,
  validation: z.string().nullable(),
  evidence: z.enum(EVIDENCE).nullish(),
  commit: z.string().nullish(),
  proof: proofSummarySchema.nullish(),
}) satisfies z.ZodType<TaskSummary>;

export const taskSchema = taskSummarySchema.extend({
  key: z.string(),
  origin: taskOriginSchema,
  description: z.string(),
  files: z.array(z.string()),
  dependsOn: z.array(z.string()),
  phase: z.string().nullable(),
  judge: z.string().nullable(),
  model: z.string().optional(),
  followUpOf: z.string().nullable(),
}) satisfies z.ZodType<Task>;

export const taskTableSchema = z.object({
  shape: z.string(),
  statuses: z.string(),
  evidence: z.string().optional(),
  rows: z.array(taskSummarySchema).optional(),
}) satisfies z.ZodType<TaskTable>;

export const graphNodeSchema = z.object({
  name: z.string(),
  dependsOn: z.array(z.string()),
  weight: z.number(),
}) satisfies z.ZodType<GraphNode>;

const endStateSchema = z.enum(['done', 'failed', 'escalated', 'exhausted', 'stopped']) satisfies z.ZodType<EndState>;

const runStateSchema = z.union([
  endStateSchema,
  z.literal('running'),
  z.literal('waiting'),
]) satisfies z.ZodType<RunState>;

const phaseSchema = z.enum(['analyze', 'implement', 'validate', 'review', 'record']) satisfies z.ZodType<Phase>;

export const endingSchema = z.object({ state: endStateSchema, reason: z.string() }) satisfies z.ZodType<Ending>;

const componentSummarySchema = z.object({
  name: z.string(),
  state: z.union([runStateSchema, z.literal('pending'), z.literal('blocked')]),
  iterations: z.number(),
  reason: z.string().optional(),
}) satisfies z.ZodType<ComponentSummary>;

export const runStatusSchema = z.object({
  name: z.string(),
  workflowId: z.string(),
  state: runStateSchema,
  reason: z.string(),
  phase: phaseSchema.nullable(),
  iterations: z.number(),
  verified: z.boolean(),
  costUsd: z.number().nullable(),
  tasks: z.array(taskSummarySchema),
  components: z.array(componentSummarySchema),
}) satisfies z.ZodType<RunStatus>;

const roleSchema = z.enum([
  'implement',
  'review',
  'judge',
  'wonder',
  'reflect',
  'summarize',
  'plan',
  'pick',
]) satisfies z.ZodType<Role>;

const verdictSchema = z.enum(['RUGGED', 'FRAGILE', 'UNKNOWN']) satisfies z.ZodType<Verdict>;

const taskRefSchema = z.object({ key: z.string(), id: z.string(), title: z.string() }) satisfies z.ZodType<TaskRef>;

export const callEndSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('answered') }),
  z.object({ kind: z.literal('rotated'), why: z.string(), changed: z.boolean() }),
  z.object({ kind: z.literal('limited'), why: z.string(), resetAt: z.number().nullable() }),
  z.object({ kind: z.literal('outage'), why: z.string(), lastedMs: z.number() }),
  z.object({ kind: z.enum(['failed', 'timeout', 'fatal', 'capped', 'interrupted']), why: z.string() }),
]) satisfies z.ZodType<CallEnd>;

export const reviewSchema = z.object({
  verdict: verdictSchema,
  why: z.string(),
  followUp: z.string(),
  rejected: z.array(z.string()).optional(),
  tests: z.array(z.string()).optional(),
  notes: z.string().optional(),
  doubts: z.array(z.string()).optional(),
}) satisfies z.ZodType<Review>;

export const doubtSchema = z.object({
  by: z.enum(['implementer', 'reviewer']),
  text: z.string(),
}) satisfies z.ZodType<Doubt>;

export const findingSchema = z.object({ title: z.string(), why: z.string() }) satisfies z.ZodType<Finding>;

export const conventionSchema = z.object({
  style: z.enum(STYLES),
  capitalised: z.boolean(),
  examples: z.array(z.string()),
  ticket: z.string().nullable(),
  signer: z.string(),
}) satisfies z.ZodType<Convention>;

export const judgementSchema = z.object({
  score: z.number(),
  why: z.string(),
  hint: z.string(),
}) satisfies z.ZodType<Judgement>;

const inboxSchema = z.object({
  stop: z.enum(['soon', 'now']).nullable(),
  escalation: z.object({ model: z.string().nullable() }).nullable(),
  resume: z.boolean(),
  hasNote: z.boolean(),
  hasDecision: z.boolean(),
}) satisfies z.ZodType<Inbox>;

const taskHistorySchema = z.object({
  task: taskRefSchema,
  failures: z.number(),
  idle: z.number(),
  stall: z.string().nullable(),
  reflected: z.enum(['no', 'just', 'earlier']),
  why: z.string(),
  signature: z.string().nullable(),
  works: z.array(z.string()),
  isFollowedUp: z.boolean().optional(),
}) satisfies z.ZodType<TaskHistory>;

const pendingStepSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('plan'), why: z.string().nullable() }),
  z.object({ kind: z.literal('baseline') }),
  z.object({ kind: z.literal('review') }),
  z.object({ kind: z.literal('checkpoint'), final: z.boolean() }),
  z.object({ kind: z.literal('block'), task: taskRefSchema, why: z.string(), history: taskHistorySchema }),
  z.object({ kind: z.literal('sleep') }),
  z.object({ kind: z.literal('follow'), quietMs: z.number() }),
]) satisfies z.ZodType<PendingStep>;

export const loopStateSchema = z.object({
  serial: z.number(),
  iterations: z.number(),
  costUsd: z.number().nullable(),
  sharedCostUsd: z.number().nullable(),
  elapsedMs: z.number(),
  due: z.array(pendingStepSchema),
  trouble: taskHistorySchema.nullable(),
  strong: z.object({ successes: z.number(), model: z.string().nullable() }).nullable(),
  diagnose: z.boolean(),
  workDone: z.boolean(),
  hasNewMessage: z.boolean(),
  givenUp: z.number(),
  stalledTasks: z.number(),
  replans: z.number(),
  reopened: z.record(z.string(), z.number()),
  bestScore: z.number().nullable(),
  limitedUntil: z.record(z.string(), z.number()),
  checked: z.boolean(),
  ending: endingSchema.nullable(),
}) satisfies z.ZodType<LoopState>;

const componentStateSchema = graphNodeSchema.extend({
  stage: z.enum(['pending', 'running', 'built', 'merged', 'ended']),
  ending: endingSchema.nullable(),
  iterations: z.number(),
  verified: z.boolean(),
  inbox: inboxSchema.nullable(),
}) satisfies z.ZodType<ComponentState>;

export const buildStateSchema = z.object({
  serial: z.number(),
  components: z.array(componentStateSchema),
  integrationIterations: z.number(),
  booked: z.record(z.string(), z.object({ iterations: z.number(), costUsd: z.number().nullable() })),
  costUsd: z.number().nullable(),
  elapsedMs: z.number(),
}) satisfies z.ZodType<BuildState>;

const tokensSchema = z.object({
  input: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
}) satisfies z.ZodType<Tokens>;

export const ledgerEntrySchema = z.object({
  version: z.literal(1),
  id: z.string(),
  time: z.string(),
  run: z.string(),
  component: z.string().nullable(),
  iteration: z.number(),
  task: z.string().nullable(),
  candidate: z.number().optional(),
  role: roleSchema,
  agent: z.string(),
  model: z.string().nullable(),
  outcome: z.enum(['answered', 'rotated', 'limited', 'outage', 'failed', 'timeout', 'fatal', 'capped', 'interrupted']),
  exitCode: z.number().nullable(),
  durationMs: z.number(),
  tokens: tokensSchema.nullable(),
  costUsd: z.number().nullable(),
  estimated: z.boolean(),
}) satisfies z.ZodType<LedgerEntry>;

export const pictureSchema = z.object({
  label: z.string(),
  file: z.string().nullable(),
  notes: z.array(z.string()),
}) satisfies z.ZodType<Picture>;

/** One flat object for each type, since an intersection takes several times as long to check. */
const eventWith = <Body extends z.ZodRawShape>(body: Body) =>
  z.object({
    version: z.literal(1),
    key: z.string(),
    at: z.number(),
    iteration: z.number(),
    component: z.string().optional(),
    candidate: z.number().optional(),
    ...body,
  });

const warningFields = {
  text: z.string(),
  kind: z.enum(WARNING_KINDS).optional(),
  leftOut: z.string().optional(),
  task: z.string().optional(),
};

export const runEventSchema = z.discriminatedUnion('type', [
  eventWith({ type: z.literal('started'), resumed: z.boolean() }),
  eventWith({ type: z.literal('iteration'), task: z.string(), title: z.string(), done: z.number(), total: z.number() }),
  eventWith({ type: z.literal('task'), task: z.string(), title: z.string(), request: z.string() }),
  eventWith({ type: z.literal('said'), text: z.string() }),
  eventWith({ type: z.literal('noted'), positions: z.array(z.number()) }),
  eventWith({ type: z.literal('undone'), tasks: z.array(z.string()) }),
  eventWith({ type: z.literal('section'), text: z.string() }),
  eventWith({ type: z.literal('phase'), phase: phaseSchema }),
  eventWith({ type: z.literal('calling'), role: roleSchema, agent: z.string(), model: z.string().nullable() }),
  eventWith({ type: z.literal('activity'), text: z.string() }),
  eventWith({ type: z.literal('called'), call: ledgerEntrySchema, why: z.string() }),
  eventWith({ type: z.literal('checking'), command: z.string() }),
  eventWith({
    type: z.literal('checked'),
    command: z.string(),
    green: z.boolean(),
    summary: z.string(),
    durationMs: z.number(),
  }),
  eventWith({ type: z.literal('verdict'), verdict: verdictSchema.nullable(), why: z.string(), inline: z.boolean() }),
  eventWith({
    type: z.literal('recorded'),
    result: z.enum(['verified', 'unfinished', 'follow-up', 'failed', 'cut']),
    why: z.string(),
    commit: z.string().nullable(),
    takenIn: z.array(z.string()).optional(),
    isMeasured: z.boolean().optional(),
    done: z.number(),
    total: z.number(),
  }),
  eventWith({
    type: z.literal('candidates'),
    standings: z.array(
      z.object({
        number: z.number(),
        agent: z.string(),
        hasWon: z.boolean(),
        why: z.string(),
        costUsd: z.number().nullable(),
      }),
    ),
  }),
  eventWith({ type: z.literal('pictures'), before: z.array(pictureSchema), after: z.array(pictureSchema) }),
  eventWith({ type: z.literal('measured'), text: z.string(), standing: z.string() }),
  eventWith({ type: z.literal('decision'), text: z.string() }),
  eventWith({ type: z.literal('warning'), ...warningFields }),
  eventWith({ type: z.literal('question'), text: z.string(), until: z.number() }),
  eventWith({ type: z.literal('dialogue'), id: z.string(), questions: z.array(z.string()) }),
  eventWith({ type: z.literal('waiting'), why: z.string(), until: z.number().nullable() }),
  eventWith({ type: z.literal('component'), summary: componentSummarySchema, stage: z.string() }),
  eventWith({ type: z.literal('ended'), status: runStatusSchema, handoff: z.array(z.string()) }),
]) satisfies z.ZodType<RunEvent>;

export const runViewSchema = z.object({
  status: runStatusSchema,
  startedAt: z.number(),
  task: z.string(),
  inHand: z.object({ id: z.string(), attempt: z.number(), costUsd: z.number().nullable() }).nullable(),
  done: z.number(),
  total: z.number(),
  doing: z.string(),
  decision: z.string(),
  metric: z.string().optional(),
  handoff: z.array(z.string()),
  warnings: z.array(z.object(warningFields)),
  notesGiven: z.array(z.number()),
  rows: z
    .array(z.object({ summary: componentSummarySchema, stage: z.string(), doing: z.string() }))
    .transform((rows) => new Map(rows.map((row) => [row.summary.name, row]))),
}) satisfies z.ZodType<RunView>;

/** Options were checked one by one when they were given. Stored durations are milliseconds, which a flag's are not. */
export const parsedOptionsSchema = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string()), z.looseObject({})]))
  .transform((options): ParsedOptions => options);

/** An option that is newer than the stored run gets its default. */
export const optionsSchema = parsedOptionsSchema.transform(withDefaults);
