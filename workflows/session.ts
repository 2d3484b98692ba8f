import { condition, defineQuery, setCurrentDetails, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { BuildState } from '../core/policy/build.ts';
import { EMPTY_INBOX, type Inbox, type Notice, receive, type SignalName } from '../core/policy/inbox.ts';
import { STOPPED } from '../core/policy/policy.ts';
import type { Limits, LoopState } from '../core/policy/state.ts';
import type { StepRef } from '../core/status/outcomes.ts';
import { blankStatus, type Ending, type RunStatus } from '../core/status/status.ts';
import { applyTable, type TaskTable } from '../core/tasks/task.ts';
import type { Carried, Occasion, OpenedRun, PreparedInput, RunInput } from '../core/temporal/input.ts';
import { oneLine } from '../core/text.ts';
import { activitiesOn } from './activities.ts';
import { claimWorkspace } from './claim.ts';
import { describeRun } from './details.ts';
import { Mailbox } from './mailbox.ts';
import { publishVisibility } from './visibility.ts';

export type AnySession = Session<LoopState | BuildState>;

/** What a loop and a build both hold of their run: where it is served, its state, its status and its inbox. */
export abstract class Session<State extends LoopState | BuildState> {
  inbox: Inbox = EMPTY_INBOX;
  status: RunStatus = blankStatus(workflowInfo().workflowId, workflowInfo().workflowId);
  state!: State;
  opened!: OpenedRun;
  run = '';
  queue: string | undefined;
  /** The task in hand, for the search attribute. */
  taskLabel = '';
  readonly mailbox: Mailbox;
  /** What the last execution handed on, and the messages that it had. */
  protected readonly carried: Carried<State> | undefined;
  protected readonly inboxAtStart: Inbox;
  private shape = '';
  private clockedAt = Date.now();

  constructor(private readonly input: RunInput<State>) {
    if (isPrepared(input)) {
      this.carried = input.carried;
      this.inbox = input.inbox ?? EMPTY_INBOX;
      this.status = this.carried?.status ?? this.status;
      this.shape = this.carried?.shape ?? '';
    }
    this.inboxAtStart = this.inbox;
    setHandler(defineQuery<RunStatus>('status'), () => this.status);
    this.mailbox = new Mailbox({
      receive: (signal, notice) => this.receive(signal, notice),
      admit: async (signal, message, letter) => {
        // A run that was started elsewhere must first be on its worker's disk, or have failed to get there.
        await condition(() => this.run !== '' || this.status.state === 'failed');
        return this.activities(`A person's message: ${signal}`).admit(this.run, signal, message, letter);
      },
    });
  }

  /** The state to begin with: a new one, or the saved one made ready to go on. */
  protected abstract begin(opened: OpenedRun): Promise<State>;

  protected receive(signal: SignalName, notice: Notice): void {
    this.inbox = receive(this.inbox, signal, notice);
  }

  get limits(): Limits {
    return this.opened.limits;
  }

  get step(): StepRef {
    return { run: this.run, serial: this.state.serial, iteration: this.status.iterations, shape: this.shape };
  }

  get elapsedMs(): number {
    return this.state.elapsedMs + Date.now() - this.clockedAt;
  }

  /** Milliseconds until the duration cap, if there is one. */
  get timeLeftMs(): number {
    return this.limits.maxDuration ? this.limits.maxDuration - this.elapsedMs : Number.POSITIVE_INFINITY;
  }

  activities(summary: string): Activities {
    return activitiesOn(this.queue, oneLine(summary, 120), this.opened?.heartbeatMs);
  }

  async open(): Promise<void> {
    const { input } = this;
    if (isPrepared(input)) {
      this.run = input.run;
      this.queue = input.queue;
    } else {
      this.queue = await claimWorkspace(input?.workdir);
      this.run = await this.activities('Set the run up').prepare(input);
    }
    const { carried } = this;
    let occasion: Occasion = carried ? 'continued' : 'started';
    if (isPrepared(input) && input.escalated) {
      this.publishStatus(input.escalated);
      occasion = await this.awaitPerson();
      this.setStatus({ state: 'running', reason: '' });
    }
    await this.reloadLimits(occasion);
    this.state = carried?.state ?? (await this.begin(this.opened));
  }

  /** Waits, off the clock, for a message that ends an escalation. */
  async awaitPerson(): Promise<Occasion> {
    const isResumed = (): boolean => this.inbox.resume || this.inbox.escalation !== null;
    await condition(() => isResumed() || this.inbox.stop !== null || this.inbox.hasDecision);
    this.clockedAt = Date.now();
    return isResumed() ? 'started' : 'decided';
  }

  /** Waits, off the clock, for the run that `--after` names. Gives an ending if this one cannot begin. */
  async awaitTurn(step: StepRef): Promise<Ending | null> {
    this.publishStatus({ state: 'waiting', reason: 'it waits for another run to be done' });
    let isOver = false;
    const waiting = this.activities('Wait for the run ahead')
      .awaitTurn(step)
      .finally(() => {
        isOver = true;
      });
    await Promise.race([waiting, condition(() => isOver || this.inbox.stop !== null)]);
    if (!isOver) await this.activities('End the wait').interrupt(step, null);
    const ending = await waiting;
    this.clockedAt = Date.now();
    this.publishStatus({ state: 'running', reason: '' });
    await this.reloadLimits('continued');
    return ending ?? (this.inbox.stop && STOPPED);
  }

  /** Reads the limits again, with any new caps that came with `resume`. */
  async reloadLimits(occasion: Occasion): Promise<void> {
    await this.mailbox.emptied();
    this.inbox = { ...this.inbox, resume: false };
    this.opened = await this.activities('Read the plan and the caps').open(this.run, this.shape, occasion);
    this.status = { ...this.status, name: this.opened.name };
    this.setTasks(this.opened.tasks);
    if (this.opened.hasNote) this.inbox = { ...this.inbox, hasNote: true };
  }

  setTasks(table: TaskTable | undefined): void {
    if (!table) return;
    this.shape = table.shape;
    this.status = { ...this.status, tasks: applyTable(this.status.tasks, table) };
  }

  /** Updates the status for the query and the UI. This adds nothing to the history. */
  setStatus(change: Partial<RunStatus>): void {
    this.status = { ...this.status, ...change };
    setCurrentDetails(describeRun(this.status));
  }

  /** Updates the status, and writes it to the memo and the search attributes, which can be read with no worker. */
  publishStatus(change: Partial<RunStatus>): void {
    this.setStatus(change);
    publishVisibility(this.status, this.opened?.searchAttributes ? this.taskLabel : null);
  }

  /** Adds the time since the last call to the state's elapsed time. */
  updateElapsed(): void {
    this.state = { ...this.state, elapsedMs: this.elapsedMs };
    this.clockedAt = Date.now();
  }

  /** The input of the next execution. Taken in the same instant as continuing, so that it misses no signal. */
  nextInput(loops?: Carried<State>['loops']): RunInput<State> {
    this.updateElapsed();
    const carried = { state: this.state, status: this.status, shape: this.shape, loops };
    return { run: this.run, queue: this.queue, inbox: this.inbox, carried };
  }
}

function isPrepared<State>(input: RunInput<State>): input is Extract<RunInput<State>, PreparedInput> {
  return typeof (input as Partial<PreparedInput> | undefined)?.run === 'string';
}
