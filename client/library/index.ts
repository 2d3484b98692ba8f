// The library. The command line is a thin skin over these functions.

export { UsageError } from '../../core/errors.ts';
export type { Message, SignalName } from '../../core/policy/inbox.ts';
export type { Attention, AttentionKind } from '../../core/status/attention.ts';
export type { LedgerEntry, RunEvent } from '../../core/status/events.ts';
export { EXIT_CODES } from '../../core/status/exit-codes.ts';
export type { ComponentSummary, RunState, RunStatus } from '../../core/status/status.ts';
export type { RunView } from '../../core/status/view.ts';
export type { TaskStatus, TaskSummary } from '../../core/tasks/task.ts';
export type { RemoteInput } from '../../core/temporal/input.ts';
export { drop, merge, type RedoOptions, redo } from '../amend.ts';
export { type Dashboard, dashboard } from '../dashboard/server.ts';
export { accept, type DecisionResult, skip } from '../decide.ts';
export { open } from '../open.ts';
export { type Resumed, type ResumeOptions, resume, resumeAll } from '../resume.ts';
export type { RunRef } from '../runs.ts';
export { restore, type SavedEntry, saved } from '../saved.ts';
export { signal } from '../signal.ts';
export { type StartOptions, start, submit } from '../start.ts';
export { type DetailedStatus, list, status } from '../status.ts';
export { type PlanReading, readTasks, type TaskSource, tasks } from '../tasks.ts';
export { result, type Update, type WatchOptions, watch } from '../watch.ts';
