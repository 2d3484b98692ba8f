import { createServer } from 'node:http';

/**
 * A scripted model on loopback that speaks the Anthropic, OpenAI Responses and Gemini streaming protocols, and OpenAI's chat completions.
 * `script({ prompt, turn, tools, body, cwd })` answers `{ text }`, `{ tool, input }` or `{ status, error }`, with optional
 * `tokens`. `turn` counts the tool results in the conversation so far.
 */
export async function scriptedModel(script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    const protocol = protocols.find(({ path }) => path.test(request.url));
    if (!protocol || request.method !== 'POST') return void response.writeHead(404).end('{}');
    const body = JSON.parse(Buffer.concat(chunks).toString());
    // Every CLI tells its model where it runs.
    const [cwd = ''] = /\/[\w/.-]*\/ralph-checkouts\/[\w/.-]*?\/case-\w+\/repo\b/.exec(JSON.stringify(body)) ?? [];
    const asked = { ...protocol.read(body), body, cwd };
    requests.push(asked);
    // A request without tools is the CLI's own housekeeping, such as naming the conversation.
    const reply =
      asked.tools.length === 0 && !/^You (are one|review)/m.test(asked.prompt) ? { text: 'ok' } : await script(asked);
    if (reply.status) {
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      return void response.end(JSON.stringify({ type: 'error', error: reply.error }));
    }
    if (protocol === chat) {
      response.writeHead(200, { 'content-type': 'application/json' });
      return void response.end(JSON.stringify(chat.answer({ tokens: 1000, ...reply }, body.model)));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of protocol.events({ tokens: 1000, ...reply }, `id${requests.length}`, body.model)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

const textOf = (parts) => parts.map((part) => part.text ?? '').join('\n');
const partsOf = (content) => (typeof content === 'string' ? [{ text: content }] : (content ?? []));

const anthropic = {
  path: /\/messages(\?|$)/,
  read(body) {
    const parts = body.messages.flatMap((message) => partsOf(message.content));
    return {
      prompt: textOf(parts),
      turn: parts.filter((part) => part.type === 'tool_result').length,
      tools: (body.tools ?? []).map((tool) => tool.name),
    };
  },
  events: ({ text, tool, input, tokens }, id, model) => [
    {
      type: 'message_start',
      message: {
        id: `msg_${id}`,
        type: 'message',
        role: 'assistant',
        model,
        content: [],
        usage: { input_tokens: tokens, output_tokens: 1 },
      },
    },
    {
      type: 'content_block_start',
      index: 0,
      content_block: tool ? { type: 'tool_use', id: `toolu_${id}`, name: tool, input: {} } : { type: 'text', text: '' },
    },
    {
      type: 'content_block_delta',
      index: 0,
      delta: tool ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text },
    },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 50 } },
    { type: 'message_stop' },
  ],
};

const responses = {
  path: /\/responses$/,
  read: (body) => ({
    prompt: textOf(body.input.flatMap((item) => partsOf(item.content))),
    turn: body.input.filter((item) => item.type === 'function_call_output').length,
    tools: (body.tools ?? []).map((tool) => tool.name),
  }),
  events: ({ text, tool, namespace, input, tokens, cacheWrite = 0 }, id) => [
    { type: 'response.created', response: { id } },
    {
      type: 'response.output_item.done',
      item: tool
        ? { type: 'function_call', call_id: id, name: tool, namespace, arguments: JSON.stringify(input) }
        : { type: 'message', role: 'assistant', id, content: [{ type: 'output_text', text }] },
    },
    {
      type: 'response.completed',
      response: {
        id,
        usage: {
          input_tokens: tokens,
          input_tokens_details: { cached_tokens: 0, cache_write_tokens: cacheWrite },
          output_tokens: 50,
          total_tokens: tokens + 50,
        },
      },
    },
  ],
};

const gemini = {
  path: /:streamGenerateContent/,
  read(body) {
    const parts = body.contents.flatMap((content) => content.parts);
    return {
      prompt: textOf(parts),
      turn: parts.filter((part) => part.functionResponse).length,
      tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
    };
  },
  events: ({ text, tool, input, tokens }) => [
    {
      candidates: [
        {
          content: { role: 'model', parts: [tool ? { functionCall: { name: tool, args: input } } : { text }] },
          finishReason: 'STOP',
        },
      ],
      usageMetadata: { promptTokenCount: tokens, candidatesTokenCount: 50, totalTokenCount: tokens + 50 },
    },
  ],
};

/** As Aider uses it: without tools or streaming. `turn` counts the replies since the prompt. */
const chat = {
  path: /\/chat\/completions$/,
  read: ({ messages }) => ({
    prompt: textOf(messages.flatMap((message) => partsOf(message.content))),
    turn: messages
      .slice(messages.findIndex(({ content }) => /^You (are one|review)/.test(content)))
      .filter(({ role }) => role === 'assistant').length,
    tools: [],
  }),
  answer: ({ text, tokens }, model) => ({
    id: 'id',
    object: 'chat.completion',
    model,
    choices: [{ index: 0, message: { role: 'assistant', content: text }, finish_reason: 'stop' }],
    usage: { prompt_tokens: tokens, completion_tokens: 50, total_tokens: tokens + 50 },
  }),
};

const protocols = [anthropic, responses, gemini, chat];
