// What a model that is always right does, as calls of Claude Code's tools.

export const run = (command) => [{ tool: 'Bash', input: { command } }];
export const create = (path, content) => [{ tool: 'Write', input: { file_path: path, content } }];
export const edit = (path, from, to) => [
  { tool: 'Read', input: { file_path: path } },
  { tool: 'Edit', input: { file_path: path, old_string: from, new_string: to } },
];
export const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
