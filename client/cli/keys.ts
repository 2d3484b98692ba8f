import { emitKeypressEvents, type Key } from 'node:readline';
import { messageOf } from '../../core/errors.ts';
import { skip } from '../decide.ts';
import type { RunRef } from '../runs.ts';
import { signal } from '../signal.ts';
import { askLine } from './confirm.ts';
import type { Display } from './display.ts';

export const KEYS_HINT = 's steer · k skip · o output · q stop after this iteration · d detach';

export interface KeyActions {
  interrupt(): void;
  detach(): void;
  toggleOutput(): void;
}

/** The keys of a terminal that follows a run. */
export class Keys {
  /** Settles when the question that has the terminal is over. */
  private turn: Promise<unknown> = Promise.resolve();
  private isOn = true;
  private readonly onKey = (_: string, key?: Key): void => this.press(key ?? {});

  constructor(
    private readonly run: RunRef,
    private readonly display: Display,
    private readonly actions: KeyActions,
  ) {
    emitKeypressEvents(process.stdin);
    this.listen(true);
  }

  /** Leaves the terminal to a question, after any that has it now. */
  ask<T>(work: () => Promise<T>): Promise<T> {
    const asked = this.turn.then(() => {
      this.listen(false);
      return this.display.whilePaused(work).finally(() => this.listen(this.isOn));
    });
    this.turn = asked.catch(() => undefined);
    return asked;
  }

  /** Gives the terminal back, once a question that is being typed is over. */
  async close(): Promise<void> {
    this.isOn = false;
    await this.turn;
    this.listen(false);
  }

  private listen(isOn: boolean): void {
    process.stdin.off('keypress', this.onKey).setRawMode(isOn);
    if (isOn) process.stdin.on('keypress', this.onKey).resume();
    else process.stdin.pause();
  }

  private press({ name, ctrl, meta }: Key): void {
    if (ctrl && name === 'c') this.actions.interrupt();
    if (ctrl && name === 'z') this.suspend();
    if (ctrl || meta) return;
    if (name === 'd') this.actions.detach();
    if (name === 'o') this.actions.toggleOutput();
    if (name === 's') this.report(this.ask(() => this.steer()));
    if (name === 'k') this.report(this.ask(() => this.skip()));
    if (name === 'q')
      this.report(signal(this.run, 'stop').then(() => 'The run stops after this iteration. Ctrl-C stops it now.'));
  }

  private suspend(): void {
    this.listen(false);
    process.once('SIGCONT', () => this.listen(this.isOn)).kill(process.pid, 'SIGTSTP');
  }

  private async steer(): Promise<string> {
    const typed = await askLine('A note for the next prompt (Enter sends nothing): ');
    if (typeof typed === 'string' || !typed.line) return 'No note was sent.';
    await signal(this.run, 'steer', { note: typed.line });
    return 'The next prompt will have it.';
  }

  /** A stray key must not drop a task, so Enter alone skips nothing. */
  private async skip(): Promise<string> {
    const inHand = this.display.live?.view.inHand?.id;
    const typed = await askLine(`Skip which task? ${inHand ? `Type y for ${inHand}, or another id` : 'Type its id'}: `);
    const said = typeof typed === 'string' || /^no?$/i.test(typed.line) ? '' : typed.line;
    const id = /^y(es)?$/i.test(said) ? inHand : said;
    return id ? (await skip(this.run, id)).text : 'Nothing was skipped.';
  }

  private report(work: Promise<string>): void {
    work.then(
      (text) => this.display.printLine(text, 'notice'),
      (error: unknown) => this.display.printLine(messageOf(error), 'bad'),
    );
  }
}
