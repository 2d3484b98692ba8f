import {
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  patched,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { BuildState } from '../core/build.ts';
import { messageOf } from '../core/errors.ts';
import {
  type Decided,
  EMPTY_INBOX,
  type Inbox,
  type Message,
  receive,
  SIGNALS,
  type SignalName,
} from '../core/inbox.ts';
import type { Carried, Occasion, OpenedRun, PreparedInput, RunInput } from '../core/input.ts';
import type { StepRef } from '../core/outcomes.ts';
import type { Limits, LoopState } from '../core/state.ts';
import { blankStatus, type Ending, type RunStatus } from '../core/status.ts';
import { applyTable, type TaskTable } from '../core/task.ts';
import { HAS_SIGNALS_IN_HAND } from '../core/temporal-names.ts';
import { oneLine } from '../core/text.ts';
import { activitiesOn } from './activities.ts';
import { claimWorkspace } from './claim.ts';
import { describeRun } from './details.ts';
import { throwIfBug } from './failures.ts';
import { isSealed } from './interceptors.ts';
import { type Choice, handleDecision, openMessage } from './messages.ts';
import { publishVisibility } from './visibility.ts';

const statusQuery = defineQuery<RunStatus>('status');

/** A short history replays quickly after a crash. */
const HISTORY_EVENTS = 1500;

/** What a loop and a build have in common: a run on some worker, its status, its messages, and its ending. */
export abstract class Session<State extends LoopState | BuildState> {
  inbox: Inbox = EMPTY_INBOX;
  status: RunStatus = blankStatus(workflowInfo().workflowId, workflowInfo().workflowId);
  state!: State;
  opened!: OpenedRun;
  run = '';
  queue: string | undefined;
  /** The task in hand, for the search attribute. */
  taskLabel = '';
  /** It acts only on its owner's signals. */
  readonly isPrivate: boolean;
  /** What the last execution handed on, and the messages that it had. */
  protected readonly carried: Carried<State> | undefined;
  protected readonly inboxAtStart: Inbox;
  /** Settles when the signals so far have been confirmed, and their notes stored. */
  protected admitting: Promise<void> | null = null;
  private shape = '';
  private clockedAt = Date.now();

  constructor(private readonly input: RunInput<State>) {
    this.isPrivate = isSealed() || (isPrepared(input) && input.isPrivate === true);
    if (isPrepared(input)) {
      // Anyone can write input that is not sealed, so a private run then takes only what it or its build has handed on.
      const isTrusted = isSealed() || !this.isPrivate;
      if (isTrusted || workflowInfo().continuedFromExecutionRunId) this.carried = input.carried;
      this.inbox = ((isTrusted || this.carried || workflowInfo().parent) && input.inbox) || EMPTY_INBOX;
      this.status = this.carried?.status ?? this.status;
      this.shape = this.carried?.shape ?? '';
    }
    this.inboxAtStart = this.inbox;
    setHandler(statusQuery, () => this.status);
    setHandler(defineQuery<boolean>(HAS_SIGNALS_IN_HAND), () => this.admitting !== null);
    for (const signal of SIGNALS) {
      if (signal === 'skip' || signal === 'accept') handleDecision(signal, (payload) => this.decide(signal, payload));
      else setHandler(defineSignal<[unknown?]>(signal), (payload) => this.onSignal(signal, payload));
    }
    // Cancelling the workflow is `stop --now`: the agent is ended and the work is recorded.
    CancellationScope.current().cancelRequested.catch(() => this.receive('stop', { now: true }));
  }

  /** The state to begin with: a new one, or the saved one made ready to go on. */
  protected abstract begin(opened: OpenedRun): Promise<State>;

  private onSignal(signal: SignalName, payload: unknown): void {
    const { letter, message } = openMessage(signal, payload);
    // Anyone can cancel a workflow, so a copy of the owner's `stop` would gain them nothing.
    const isDoubted = signal === 'stop' ? isSealed() && !letter : this.isPrivate;
    const hasNoteToStore = Boolean(message.note) && !message.isStored && signal !== 'stop';
    if (!isDoubted && !(hasNoteToStore && patched('store-notes'))) return void this.receive(signal, message);
    const admit = async (): Promise<void> => {
      if (this.run === '') await this.setUp();
      if (isDoubted && !(await this.activities(`Confirm the ${signal} signal`).isFromOwner(this.run, signal, letter)))
        return;
      const stores = hasNoteToStore && patched('store-notes');
      if (stores) await this.activities('Store the note').storeNote(this.run, message);
      this.receive(signal, stores ? { ...message, isStored: true } : message);
    };
    const admitted = (this.admitting ?? Promise.resolve()).then(async () => {
      await CancellationScope.nonCancellable(admit).catch(throwIfBug);
      if (this.admitting === admitted) this.admitting = null;
    });
    this.admitting = admitted;
  }

  private async decide(choice: Choice, payload: unknown): Promise<Decided> {
    const { letter, message } = openMessage(choice, payload);
    await this.setUp();
    const decided = await this.activities(`A person's decision: ${choice}`)
      .decide(this.run, choice, message, letter)
      .catch((error: unknown): Decided => {
        throwIfBug(error);
        return { ok: false, text: oneLine(messageOf(error), 1000), changed: false, getsGoing: false };
      });
    if (decided.getsGoing) this.inbox = receive(this.inbox, choice, message);
    return decided;
  }

  /** Waits until a run that was started elsewhere is on its worker's disk, or has failed to get there. */
  private setUp(): Promise<void> {
    return condition(() => this.run !== '' || this.status.state === 'failed');
  }

  /** Waits until every signal so far is in the inbox, or has been refused. */
  async signalsAdmitted(): Promise<void> {
    while (this.admitting) await this.admitting;
  }

  protected receive(signal: SignalName, message: Message): void {
    this.inbox = receive(this.inbox, signal, message);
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

  get historyIsLong(): boolean {
    return this.historyWouldBeLong(0);
  }

  protected historyWouldBeLong(moreEvents: number): boolean {
    return workflowInfo().historyLength + moreEvents > HISTORY_EVENTS || workflowInfo().continueAsNewSuggested;
  }

  get historyIsTooLong(): boolean {
    return workflowInfo().historyLength > 2 * HISTORY_EVENTS || workflowInfo().continueAsNewSuggested;
  }

  protected get hasNoMessageInHand(): boolean {
    return !this.admitting && allHandlersFinished();
  }

  activities(summary: string): Activities {
    return activitiesOn(this.queue, oneLine(summary, 120), this.opened?.heartbeatMs);
  }

  /**
   * Opens the run, and drives it until it ends or continues as new. A failed activity ends it as `failed`, and it can
   * be resumed.
   */
  async openAndDrive(drive: () => Promise<RunStatus | 'continue'>): Promise<RunStatus | 'continue'> {
    return CancellationScope.nonCancellable(async () => {
      try {
        await this.open();
        const result = await drive();
        if (this.admitting) await this.signalsAdmitted();
        if (!allHandlersFinished()) await condition(allHandlersFinished);
        return result;
      } catch (error) {
        throwIfBug(error);
        const ending: Ending = { state: 'failed', reason: oneLine(messageOf(error), 2000) };
        if (this.state) await this.finish(ending).catch(throwIfBug);
        else this.publishStatus(ending);
        return this.status;
      }
    });
  }

  private async open(): Promise<void> {
    const { input } = this;
    if (isPrepared(input)) {
      this.run = input.run;
      this.queue = input.queue;
    } else {
      this.queue = await claimWorkspace(input?.workdir);
      this.run = await this.activities('Set the run up').prepare(input);
    }
    const { carried } = this;
    await this.reloadLimits(carried ? 'continued' : 'started');
    this.state = carried?.state ?? (await this.begin(this.opened));
  }

  /** Reads the limits again, with any new caps that came with `resume`. */
  async reloadLimits(occasion: Occasion): Promise<void> {
    if (this.admitting) await this.signalsAdmitted();
    const options = this.inbox.resume?.options ?? {};
    this.inbox = { ...this.inbox, resume: null };
    this.opened = await this.activities('Read the plan and the caps').open(
      this.run,
      this.shape,
      occasion,
      options,
      this.isPrivate,
    );
    this.status = { ...this.status, name: this.opened.name };
    this.setTasks(this.opened.tasks);
    for (const note of this.opened.notes ?? []) this.inbox = receive(this.inbox, 'steer', note);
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

  /** Waits for an activity, and has its processes ended on `stop --now`, at the duration cap, or to rotate a call. */
  async awaitInterruptibly<T>(step: StepRef, work: Promise<T>, rotatableCall?: number): Promise<T> {
    let over = false;
    const settle = (): void => {
      over = true;
    };
    work.then(settle, settle);
    const woken = (): boolean => over || this.inbox.stop === 'now';
    const { rotateAfter } = this.limits;
    if (rotatableCall && rotateAfter && rotateAfter < this.timeLeftMs) {
      const inTime = await this.waitUntil(woken, rotateAfter, 'Rotate the context');
      if (!inTime) await this.activities('Rotate the context').interrupt(step, rotatableCall);
    }
    await this.waitUntil(woken, this.timeLeftMs, 'The duration cap');
    if (!over) await this.activities('End the running process').interrupt(step, null);
    return work;
  }

  /** Waits for an activity, and has its processes ended on `stop --now`. Unlike `awaitInterruptibly`, it sets no timer. */
  async interruptOnStop(step: StepRef, work: Promise<unknown>, patch = 'hooks-can-be-stopped'): Promise<void> {
    let over = false;
    const settle = (): void => {
      over = true;
    };
    work.then(settle, settle);
    await condition(() => over || this.inbox.stop === 'now');
    if (!over && patched(patch)) await this.activities('End the running process').interrupt(step, null);
  }

  protected async waitUntil(happened: () => boolean, ms: number, summary: string): Promise<boolean> {
    if (ms <= 0 || happened()) return happened();
    if (Number.isFinite(ms)) return condition(happened, Math.ceil(ms), { summary: oneLine(summary, 120) });
    await condition(happened);
    return true;
  }

  /** Adds the time since the last call to the state's elapsed time. */
  updateElapsed(): void {
    this.state = { ...this.state, elapsedMs: this.elapsedMs };
    this.clockedAt = Date.now();
  }

  /** Writes an ending. After an escalation it waits for a person, and returns true if the run is to go on. */
  async end(ending: Ending): Promise<boolean> {
    this.inbox = { ...this.inbox, hasDecision: undefined };
    await this.finish(ending);
    if (ending.state !== 'escalated' || this.opened.isComponent) return false;
    await condition(() =>
      Boolean(this.inbox.resume || this.inbox.escalation || this.inbox.stop || this.inbox.hasDecision),
    );
    this.clockedAt = Date.now();
    if (this.inbox.stop) return this.end({ state: 'stopped', reason: `stopped while escalated: ${ending.reason}` });
    await this.reloadLimits(this.inbox.resume || this.inbox.escalation ? 'started' : 'decided');
    this.publishStatus({ state: 'running', reason: '' });
    return true;
  }

  private async finish(ending: Ending): Promise<void> {
    this.updateElapsed();
    const status = {
      ...this.status,
      ...ending,
      phase: null,
      verified: ending.state === 'done' && this.status.verified,
    };
    const publish = (): void => this.publishStatus({ ...status, tasks: this.status.tasks });
    try {
      const { tasks: _tasks, ...rest } = status;
      const { step } = this;
      const handOff = this.activities(`Hand off: ${ending.state}`).finish(step, rest, this.state);
      // Only a run that is done commits and pushes here, through hooks that `stop --now` must be able to end.
      if (ending.state === 'done') await this.interruptOnStop(step, handOff);
      const closed = await handOff;
      this.setTasks(closed.tasks);
      Object.assign(status, { costUsd: closed.costUsd }, closed.more);
    } catch (error) {
      throwIfBug(error);
      publish();
      throw error;
    }
    publish();
  }

  /** The input of the next execution. Taken in the same instant as continuing, so that it misses no signal. */
  nextInput(loops?: Carried<State>['loops']): RunInput<State> {
    this.updateElapsed();
    const carried = { state: this.state, status: this.status, shape: this.shape, loops };
    return { run: this.run, queue: this.queue, inbox: this.inbox, carried, isPrivate: this.isPrivate };
  }
}

function isPrepared<State>(input: RunInput<State>): input is Extract<RunInput<State>, PreparedInput> {
  return typeof (input as Partial<PreparedInput> | undefined)?.run === 'string';
}
