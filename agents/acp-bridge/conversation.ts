import type {
  ClientContext,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { oneLine } from '../../core/text.ts';
import { redact } from '../../system/secrets.ts';
import { print } from '../acp-events.ts';
import type { CallRequest, Json } from '../adapter.ts';
import { commandOf, permits } from './policy.ts';

const MOST_DENIALS_OUTLIVED = 5;
const GO_ON =
  'That was denied by a rule, and nobody is there to allow it. Go on without it. If you cannot, say so in your final message.';

/** One call's exchange with the agent: its prompt, the updates that come back, and the answers to its requests. */
export class Conversation {
  /** An update or a request for permission holds only what has changed in a tool call. */
  private readonly toolCalls = new Map<string, ToolCallUpdate>();
  /** What the agent has said since a denial, or null if its latest tool call was not denied. */
  private sinceDenial: string | null = null;

  constructor(private readonly request: CallRequest) {}

  async prompt(agent: ClientContext, sessionId: string, prompt: string): Promise<void> {
    for (let denials = 0; ; denials++) {
      this.sinceDenial = null;
      const text = denials === 0 ? prompt : GO_ON;
      const answer = await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
      // Updates that came just before the answer are still on their way through the SDK's handlers.
      await new Promise((resolve) => setImmediate(resolve));
      print({ type: 'turn', usage: (answer as Json).usage ?? null });
      if (!this.wasEndedByDenial || denials === MOST_DENIALS_OUTLIVED)
        return print({ type: 'end', stopReason: answer.stopReason });
    }
  }

  /** OpenCode and Copilot take a denial for a person who wants a word, and end their turn. */
  private get wasEndedByDenial(): boolean {
    return this.sinceDenial !== null && /^\s*(Info: .*cancell?ed.*)?$/i.test(this.sinceDenial);
  }

  onUpdate(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      if (this.sinceDenial !== null) this.sinceDenial = `${this.sinceDenial}${update.content.text}`.slice(0, 200);
      print({ type: 'text', text: update.content.text });
    } else if (update.sessionUpdate === 'usage_update') {
      const costUsd = update.cost?.currency === 'USD' ? update.cost.amount : null;
      print({ type: 'usage', used: update.used, size: update.size, costUsd });
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') this.note(update);
    else print({ type: 'progress' });
  }

  onPermissionRequest({ toolCall, options }: RequestPermissionRequest): RequestPermissionResponse {
    const call = this.note(toolCall);
    const isPermitted = permits(call, this.request);
    if (!isPermitted) print({ type: 'denied', text: describe(call) });
    this.sinceDenial = isPermitted ? null : '';
    // An agent may save an "always" in the person's own settings, so that is chosen only where it offers nothing else.
    const [option] = (isPermitted ? ['allow_once', 'allow_always'] : ['reject_once']).flatMap((kind) =>
      options.filter((one) => one.kind === kind),
    );
    return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
  }

  private note(update: ToolCallUpdate): ToolCallUpdate {
    const before = this.toolCalls.get(update.toolCallId);
    const call = {
      ...before,
      ...Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null)),
    } as ToolCallUpdate;
    const isOver = call.status === 'completed' || call.status === 'failed';
    // A finished call keeps no output in memory.
    this.toolCalls.set(
      call.toolCallId,
      isOver
        ? { toolCallId: call.toolCallId, kind: call.kind, title: call.title, rawInput: { command: commandOf(call) } }
        : call,
    );
    // OpenCode names only the tool at first, and the command with a later update.
    const isNews = !before || (call.kind === 'execute' && !isOver && describe(call) !== describe(before));
    print(isNews ? { type: 'tool', text: oneLine(redact(describe(call)), 300) } : { type: 'progress' });
    return call;
  }
}

function describe(call: ToolCallUpdate): string {
  return call.kind === 'execute' ? commandOf(call) : (call.title ?? call.kind ?? 'a tool');
}
