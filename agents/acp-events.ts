/** Holds the bridge's `CallRequest` as JSON. Without it, the bridge only tries whether the agent speaks the protocol. */
export const REQUEST_VARIABLE = 'RALPH_ACP_REQUEST';

/** What the bridge prints, one a line. */
export type BridgeEvent =
  /** The agent has answered the first request. `text` is its name and version. */
  | { type: 'ready'; text: string }
  | { type: 'model'; model: string }
  /** A piece of the agent's message. */
  | { type: 'text'; text: string }
  | { type: 'tool' | 'denied' | 'warning'; text: string }
  /** The agent is alive: it thinks, or a tool call has moved on. */
  | { type: 'progress' }
  | { type: 'usage'; used: number; size: number; costUsd: number | null }
  /** The agent has answered one prompt. */
  | { type: 'turn'; usage: object | null }
  | { type: 'end'; stopReason: string }
  /** Something that only a person can put right, such as a program that does not speak the protocol. */
  | { type: 'refused'; text: string }
  | { type: 'error'; code: number | null; text: string };

export function print(event: BridgeEvent): void {
  process.stdout.write(`${JSON.stringify(event)}\n`);
}
