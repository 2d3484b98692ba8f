import type { ClientContext, McpServer, NewSessionResponse, SessionConfigOption } from '@agentclientprotocol/sdk';
import { messageOf, UsageError } from '../../core/errors.ts';
import { listSome } from '../../core/text.ts';
import { print } from '../acp-events.ts';
import type { CallRequest, Json } from '../adapter.ts';

/** Opens a session with the call's MCP servers, model and effort, and gives its id. */
export async function openSession(agent: ClientContext, { workdir, mcp, model, effort }: CallRequest): Promise<string> {
  const session: NewSessionResponse = await agent.request('session/new', { cwd: workdir, mcpServers: serversIn(mcp) });
  const { sessionId } = session;
  let options = session.configOptions ?? [];
  const optionFor = (category: string): SessionConfigOption | undefined =>
    options.find((option) => option.category === category);
  const choose = async (flag: string, option: SessionConfigOption, value: string): Promise<void> => {
    const answer = await agent
      .request('session/set_config_option', { sessionId, configId: option.id, value })
      .catch(refusal(flag, value, choicesOf(option)));
    options = answer?.configOptions ?? options;
  };

  // Before the protocol had options, it had a list of models and a method of their own.
  const { models } = session as Json;
  const modelOption = optionFor('model');
  if (model && modelOption) await choose('--model', modelOption, model);
  else if (model && models)
    await agent.request('session/set_model', { sessionId, modelId: model }).catch(refusal('--model', model, []));
  else if (model) print({ type: 'warning', text: 'the ACP agent offers no choice of model, so it uses its own' });
  const inUse = modelOption || models ? (model ?? modelOption?.currentValue ?? models?.currentModelId) : null;
  if (typeof inUse === 'string') print({ type: 'model', model: inUse });

  const effortOption = optionFor('thought_level');
  if (effort && effortOption) await choose('--effort', effortOption, effort);
  else if (effort) print({ type: 'warning', text: 'the ACP agent offers no choice of effort, so it uses its own' });
  return sessionId;
}

/** Going on with the agent's own choice would spend money on something that nobody asked for. */
function refusal(flag: string, value: string, choices: string[]): (error: unknown) => never {
  return (error) => {
    const offer = choices.length > 0 ? ` It offers ${listSome(choices, 12)}.` : '';
    throw new UsageError(
      `the agent does not take ${value} (${messageOf(error)}).${offer} Resume with another ${flag}.`,
    );
  };
}

function choicesOf(option: SessionConfigOption): string[] {
  if (option.type !== 'select') return [];
  return option.options.flatMap((one) => ('options' in one ? one.options : [one])).map(({ value }) => value);
}

function serversIn(mcp: CallRequest['mcp']): McpServer[] {
  const pairs = (values = {}): { name: string; value: string }[] =>
    Object.entries<string>(values).map(([name, value]) => ({ name, value }));
  return Object.entries(mcp?.servers ?? {}).map(([name, { command = '', args = [], env, url, headers }]) =>
    url ? { type: 'http', name, url, headers: pairs(headers) } : { name, command, args, env: pairs(env) },
  );
}
