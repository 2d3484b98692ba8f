import { allHandlersFinished, condition, startChild, workflowInfo } from '@temporalio/workflow';
import {
  type BuildState,
  type ComponentState,
  INTEGRATION,
  initialBuild,
  reopenBuild,
  summarizeComponents,
  withComponentStates,
} from '../core/policy/build.ts';
import { EMPTY_INBOX, type Inbox, isChoice, type Notice, receive, type SignalName } from '../core/policy/inbox.ts';
import { costCap, STOPPED, timeCap } from '../core/policy/policy.ts';
import { addCost } from '../core/status/events.ts';
import type { StepRef } from '../core/status/outcomes.ts';
import type { Ending } from '../core/status/status.ts';
import type { OpenedRun, RunInput } from '../core/temporal/input.ts';
import { type ChildLoop, childId, inheritedLoop } from './child-loop.ts';
import { historyIsLong } from './history.ts';
import type { ralphLoop } from './loop.ts';
import { Session } from './session.ts';
import { awaitInterruptibly } from './waiting.ts';

/** More than a component adds to its build's history, unless its merge needs a repair. */
const EVENTS_PER_COMPONENT = 40;

/** The workflow side of a build: it runs child loops, passes messages on to them, and keeps one budget for all. */
export class BuildSession extends Session<BuildState> {
  private readonly children = new Map<string, ChildLoop>();
  /** The run keys, by component, of the loops at work that would outlive this execution. */
  private readonly lasting = new Map<string, string>();
  private signalsUnderWay = 0;
  private merging = false;
  /** What the rehearsal found that would stop the build. */
  obstacle: Ending | null = null;

  protected async begin({ saved }: OpenedRun): Promise<BuildState> {
    this.state = reopenBuild((saved as BuildState | null) ?? initialBuild([]));
    await this.rehearse();
    return this.state;
  }

  /** Checks the starting tree and learns the components, unless that has been done. */
  async rehearse(): Promise<void> {
    this.obstacle = this.opened.isQueued ? await this.awaitTurn(this.nextStep()) : null;
    if (!this.obstacle && this.state.components.length === 0) {
      const step = this.nextStep();
      const opened = await awaitInterruptibly(this, step, this.activities('Check the starting tree').openBuild(step));
      this.obstacle = 'ending' in opened ? opened.ending : null;
      if (!('ending' in opened)) this.state = { ...this.state, components: initialBuild(opened).components };
    }
    this.refreshStatus();
  }

  protected override receive(signal: SignalName, notice: Notice): void {
    const { component, ...passed } = notice;
    if (!component || signal === 'resume' || isChoice(signal)) super.receive(signal, passed);
    if (isChoice(signal)) return;
    // Handlers are set in the base constructor, where buffered signals arrive before this class has its fields.
    void Promise.resolve().then(async () => {
      const targets = [...this.children].filter(([name]) => !component || name === component);
      // A child that has just ended cannot be signalled, and no longer needs to be.
      for (const [, runChild] of targets) {
        this.signalsUnderWay++;
        runChild
          .signal(signal, passed)
          .catch(() => undefined)
          .finally(() => this.signalsUnderWay--);
      }
      if (!component || targets.length > 0 || signal === 'resume') return;
      await condition(() => this.state?.components.length > 0);
      const inbox = this.component(component)?.inbox ?? EMPTY_INBOX;
      this.update(component, { inbox: receive(inbox, signal, passed) });
    });
  }

  /** Why nothing more may start. */
  get reasonToStop(): Ending | null {
    const unfinished = this.state.components.some(({ stage }) => stage !== 'merged');
    const outOfMoney = unfinished ? costCap(this.state.costUsd, this.limits) : null;
    return (this.inbox.stop && STOPPED) ?? timeCap(this.elapsedMs, this.limits) ?? outOfMoney;
  }

  nextStep(): StepRef {
    this.state = { ...this.state, serial: this.state.serial + 1 };
    return this.step;
  }

  private component(name: string): ComponentState | undefined {
    return this.state.components.find((component) => component.name === name);
  }

  update(name: string, change: Partial<ComponentState>): void {
    const components = this.state.components.map((one) => (one.name === name ? { ...one, ...change } : one));
    this.state = { ...this.state, components };
    this.refreshStatus();
  }

  private refreshStatus(): void {
    const components = summarizeComponents(this.state.components);
    const tasks = withComponentStates(this.status.tasks, components);
    const iterations = components.reduce((sum, one) => sum + one.iterations, this.state.integrationIterations);
    this.setStatus({ components, tasks, iterations, costUsd: this.state.costUsd });
  }

  async announce(name: string): Promise<void> {
    const summary = this.status.components.find((component) => component.name === name);
    if (summary)
      await this.activities(`${name}: ${summary.state}`).announce(this.step, {
        type: 'component',
        summary,
        stage: summary.state,
      });
  }

  async oneAtATime<T>(work: () => Promise<T>): Promise<T> {
    while (this.merging) await condition(() => !this.merging);
    this.merging = true;
    try {
      return await work();
    } finally {
      this.merging = false;
    }
  }

  /** Whether a loop that starts now may still be at work when this execution continues as new. */
  private get expectsHandOver(): boolean {
    const toCome = this.state.components.filter(({ stage }) => stage !== 'merged').length * EVENTS_PER_COMPONENT;
    return historyIsLong(toCome);
  }

  /** Whether this execution is about to continue as new, and goes on starting components until it can. */
  get isHandingOver(): boolean {
    return historyIsLong();
  }

  /** Whether the next execution could take over now, where `active` components are under way. */
  canHandOver(active: number): boolean {
    const isQuiet = this.signalsUnderWay === 0 && this.mailbox.isEmpty && allHandlersFinished() && !this.reasonToStop;
    return active > 0 && active === this.lasting.size && isQuiet && this.isHandingOver;
  }

  /** The loops that the last execution left at work, by component. Each is given once. */
  takeInherited(): [name: string, run: string][] {
    return this.carried?.loops?.splice(0) ?? [];
  }

  override nextInput(): RunInput<BuildState> {
    return super.nextInput([...this.lasting]);
  }

  /** What a loop is told as it starts. */
  private takeInboxOf(name: string): Inbox {
    const own = this.component(name)?.inbox ?? EMPTY_INBOX;
    this.update(name, { inbox: null });
    return { ...own, escalation: own.escalation ?? this.inbox.escalation };
  }

  /** Runs one loop as a child workflow, on behalf of a component or of the integration pass, or follows an inherited one. */
  async child(name: string, run: string, isInherited = false): Promise<Ending> {
    if (this.inbox.stop && !isInherited) return STOPPED;
    const isComponent = name !== INTEGRATION && run.endsWith(`/${name}`);
    const lasts = isInherited || (isComponent && this.expectsHandOver);
    const before = isInherited ? this.inboxAtStart : this.inbox;
    const child: ChildLoop = isInherited
      ? inheritedLoop(run, this.activities(`Wait for component ${name}`))
      : await startChild<typeof ralphLoop>('ralphLoop', {
          workflowId: childId(run),
          args: [{ run, queue: this.queue, inbox: this.takeInboxOf(name) }],
          staticSummary: name === INTEGRATION ? 'The integration pass' : `Component ${name}`,
          workflowTaskTimeout: workflowInfo().taskTimeoutMs,
          parentClosePolicy: lasts ? 'ABANDON' : undefined,
        });
    this.children.set(name, child);
    if (lasts) this.lasting.set(name, run);
    this.forwardMissedMessages(name, before);
    let over = false;
    const result = child.result().finally(() => {
      over = true;
      this.children.delete(name);
      this.lasting.delete(name);
    });
    if (Number.isFinite(this.timeLeftMs)) {
      void condition(() => over, Math.max(1, this.timeLeftMs), { summary: 'The duration cap' }).then((ended) =>
        ended ? undefined : child.signal('stop', { now: true }).catch(() => undefined),
      );
    }
    const { state, reason, iterations, costUsd, verified } = await result;
    this.addChildTotals(name, run, { iterations, costUsd });
    if (run.endsWith(`/${name}`)) this.update(name, { verified });
    this.publishStatus({});
    return (state === 'stopped' && this.reasonToStop) || ({ state, reason } as Ending);
  }

  /** Passes on what arrived while a child was starting. */
  private forwardMissedMessages(name: string, before: Inbox): void {
    const own = this.component(name)?.inbox ?? EMPTY_INBOX;
    this.update(name, { inbox: null });
    const stop = this.inbox.stop ?? own.stop;
    const escalation = own.escalation ?? (this.inbox.escalation === before.escalation ? null : this.inbox.escalation);
    const send = (signal: SignalName, notice: Notice): void => this.receive(signal, { ...notice, component: name });
    if (own.hasNote) send('steer', { hasNote: true });
    if (escalation) send('escalate', { model: escalation.model ?? undefined });
    if (stop) send('stop', { now: stop === 'now' });
  }

  /** A child reports its totals, and a resumed child reports them again, so only the difference is new. */
  private addChildTotals(name: string, run: string, totals: { iterations: number; costUsd: number | null }): void {
    const key = run.split('/').at(-1) ?? run;
    const earlier = this.state.booked[key] ?? { iterations: 0, costUsd: null };
    const iterations = totals.iterations - earlier.iterations;
    const costUsd = addCost(
      this.state.costUsd,
      totals.costUsd === null ? null : totals.costUsd - (earlier.costUsd ?? 0),
    );
    const integrationIterations = this.state.integrationIterations + (name === INTEGRATION ? iterations : 0);
    this.state = { ...this.state, costUsd, integrationIterations, booked: { ...this.state.booked, [key]: totals } };
    this.update(name, { iterations: (this.component(name)?.iterations ?? 0) + iterations });
  }
}
