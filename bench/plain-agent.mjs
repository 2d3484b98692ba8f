// The least agent that `bench:model` can use, for a model that cannot follow a real CLI's format. It makes one request to
// OPENAI_API_BASE, and writes the reply's first code block to the task's one source file. Each call reports $1, so a
// cap on cost is a cap on calls.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const edits = ['implement', 'reflect'].includes(process.env.RALPH_ROLE);
const file = readdirSync('.').find((name) => /^\w+\.js$/.test(name));
const request = `\n\n${file} is now:\n\n\`\`\`js\n${readFileSync(file, 'utf8')}\`\`\`\n\nReply with the whole new ${file} in one code block, and nothing else.`;
const response = await fetch(`${process.env.OPENAI_API_BASE}/chat/completions`, {
  method: 'POST',
  body: JSON.stringify({
    messages: [{ role: 'user', content: readFileSync(0, 'utf8') + (edits ? request : '') }],
    temperature: 0,
  }),
});
const { choices, usage } = await response.json();
const result = choices[0].message.content;
const code = /```\w*\n([\s\S]*?)```/.exec(result)?.[1];
if (edits && code) writeFileSync(file, code);
const tokens = { input_tokens: usage.prompt_tokens, output_tokens: usage.completion_tokens };
console.log(JSON.stringify({ result, total_cost_usd: 1, usage: tokens }));
