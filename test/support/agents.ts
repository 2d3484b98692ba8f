import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { withLock } from '../../system/process/lock.ts';
import { scriptedModel } from './model.ts';
import { ROOT, writeFiles } from './world.ts';

const FOLDER = join(ROOT, 'test', 'agents');
export const MODULES = join(FOLDER, 'node_modules');

/** Installs the real agent CLIs once. They are large, so only the tests that need them do. */
export function installAgents() {
  return withLock(join(ROOT, '.cache', 'agents.lock'), install);
}

async function install() {
  const wanted = readFileSync(join(FOLDER, 'package.json'), 'utf8');
  const stamp = join(MODULES, '.installed');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(config_local_prefix|package|lifecycle)/i.test(name)),
  );
  await execa('npm', ['install', '--no-package-lock', '--no-audit', '--no-fund'], {
    cwd: FOLDER,
    env,
    extendEnv: false,
  });
  writeFileSync(stamp, wanted);
}

const KEY = 'a-made-up-key';

/** For each CLI: how to point it at the scripted model and nowhere else, and what its tools are called. */
const SETUPS = {
  claude: (url) => ({
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_MAX_RETRIES: '0',
    },
    model: 'claude-sonnet-4-5',
  }),
  codex: (url) => ({
    env: { FAKE_KEY: KEY },
    files: {
      '.codex/config.toml': `model_provider = "m"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\n[model_providers.m]\nname = "m"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "FAKE_KEY"\nrequest_max_retries = 0\nstream_max_retries = 0\n`,
    },
    model: 'gpt-5',
  }),
  opencode: (url) => ({
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        // Without these it would choose a hosted model of its own.
        enabled_providers: ['anthropic'],
        model: 'anthropic/claude-sonnet-4-5',
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY } } },
      }),
    },
    model: 'anthropic/claude-sonnet-4-5',
  }),
  gemini: (url) => ({
    env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url },
    files: {
      '.gemini/settings.json': JSON.stringify({
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, maxAttempts: 1 },
      }),
    },
    model: 'gemini-2.5-pro',
  }),
  copilot: (url) => ({
    env: {
      COPILOT_OFFLINE: 'true',
      COPILOT_AUTO_UPDATE: 'false',
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_TYPE: 'anthropic',
      COPILOT_PROVIDER_API_KEY: KEY,
    },
    model: 'claude-sonnet-4-5',
  }),
  aider: (url, home) => ({
    env: {
      OPENAI_API_BASE: `${url}/v1`,
      OPENAI_API_KEY: KEY,
      LITELLM_LOCAL_MODEL_COST_MAP: 'True',
      PYTHONPATH: join(home, 'python'),
    },
    files: {
      '.aider.model.metadata.json': JSON.stringify({
        'openai/scripted': { max_input_tokens: 100_000, input_cost_per_token: 3e-6, output_cost_per_token: 15e-6 },
      }),
      // Aider retries a failed request for a minute, and has no setting for that.
      'python/sitecustomize.py': 'import time\nsleep = time.sleep\ntime.sleep = lambda seconds: sleep(seconds / 100)\n',
    },
    model: 'openai/scripted',
  }),
};

export const TOOLS = {
  claude: {
    write: (path, content) => ({ tool: 'Write', input: { file_path: path, content } }),
    shell: (command) => ({ tool: 'Bash', input: { command } }),
    delegate: (prompt) => ({ tool: 'Agent', input: { prompt, description: 'look', subagent_type: 'general-purpose' } }),
  },
  codex: {
    write: (path, content) => ({ tool: 'exec_command', input: { cmd: `printf '${content}' > '${path}'` } }),
    shell: (cmd) => ({ tool: 'exec_command', input: { cmd } }),
    delegate: (message) => ({ tool: 'spawn_agent', namespace: 'multi_agent_v1', input: { message } }),
  },
  opencode: {
    write: (filePath, content) => ({ tool: 'write', input: { filePath, content } }),
    shell: (command) => ({ tool: 'bash', input: { command, description: 'run' } }),
    delegate: (prompt) => ({ tool: 'task', input: { prompt, description: 'look', subagent_type: 'general' } }),
  },
  gemini: {
    write: (path, content) => ({ tool: 'write_file', input: { file_path: path, content } }),
    shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
    delegate: (prompt) => ({ tool: 'invoke_agent', input: { agent_name: 'generalist', prompt } }),
  },
  copilot: {
    write: (path, content) => ({ tool: 'create', input: { path, file_text: content } }),
    shell: (command) => ({ tool: 'bash', input: { command, description: 'run' } }),
    delegate: (prompt) => ({
      tool: 'task',
      input: { prompt, name: 'look', description: 'look', agent_type: 'general-purpose' },
    }),
  },
};

/** Gives a repository's runs a real CLI, with a HOME of its own. Returns the model to name. */
export function useAgent(r, agent, url) {
  const home = join(r.out, 'home');
  const { env, files = {}, model } = SETUPS[agent](url, home);
  writeFiles(home, { '.keep': '', ...files });
  Object.assign(r.env, env, { HOME: home });
  // Aider is on PyPI, and is looked for on PATH.
  if (agent !== 'aider') r.env[`RALPH_${agent.toUpperCase()}_BIN`] = join(MODULES, '.bin', agent);
  return model;
}

/**
 * Runs `work` on a repository whose runs use a real CLI, against a model that follows `script(asked, r)`. An `agent`
 * with arguments, such as `gemini --acp`, is run through `--acp-cmd`.
 */
export async function withModel(r, agent, script, work) {
  const model = await scriptedModel((asked) => script(asked, r));
  const [name, argument] = agent.split(' ');
  const choice = argument ? ['--acp-cmd', `${join(MODULES, '.bin', name)} ${argument}`] : ['--agent', name];
  const flags = [...choice, '--model', useAgent(r, name, model.url), '--retry-delay', '10ms'];
  return work(r, (...more) => r.json('run', ...flags, ...more), model).finally(model.close);
}

export const RUGGED = { text: 'Fine.\n```json\n{"verdict": "RUGGED", "why": "fine"}\n```' };
export const isReview = (prompt) => prompt.includes('You review one task');
/** A reply that never comes. */
export const SILENCE = new Promise(() => undefined);
