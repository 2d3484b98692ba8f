import * as z from 'zod';
import { servicesSchema } from './services.ts';
import * as is from './types.ts';

export const AGENTS = ['claude', 'codex', 'opencode', 'gemini', 'copilot', 'aider'] as const;
export type AgentName = (typeof AGENTS)[number];

export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export interface OptionSpec<T extends z.ZodType = z.ZodType> {
  type: T;
  help: string;
  /** The flag's placeholder. An option without one is a switch. */
  value?: string;
  default?: string;
  env?: string;
  /** The flag may be given more than once. */
  repeats?: true;
  /** What the flag means when it is given without a value. */
  bare?: string;
  /** The help of a switch's `--no-` form, if it has one. */
  opposite?: string;
  /** It applies to one command line only, so `ralph.yml` may not set it. */
  flagOnly?: true;
  /** No flag can spell it. */
  fileOnly?: true;
  /** Names no command and no path, so workflow input and signals may set it. */
  remote?: true;
}

const agent = is.choice(AGENTS);
const effort = is.choice(EFFORTS);
const onOrOff = is.choice(['on', 'off']);

/** Every option of a run. Flags, `ralph.yml`, its JSON Schema and the help all come from here. */
export const OPTIONS = {
  workdir: { type: is.text, value: 'DIR', flagOnly: true, help: 'the folder to work in (default: this one)' },
  name: { type: is.name, value: 'NAME', flagOnly: true, help: 'the name of the run (default: ralph-<id>)' },
  after: {
    type: is.text,
    value: 'RUN',
    flagOnly: true,
    help: 'wait until that run is done, and start from its result',
  },
  plan: { type: is.text, value: 'PATH', help: 'the plan, or its folder (default: the first one found)' },
  issues: { type: is.text, value: 'LABEL', help: 'take the tasks from the GitHub issues with this label' },
  trustAuthor: {
    type: is.texts,
    value: 'LOGIN',
    repeats: true,
    help: 'also take the issues and comments of someone who cannot write to the repository, or with * of anyone',
  },
  beads: { type: is.toggle, help: 'take the tasks from the ready work in Beads' },
  only: { type: is.text, value: 'IDS', flagOnly: true, help: 'work only on these tasks, such as T2,T5..T7' },
  template: { type: is.text, value: 'NAME', flagOnly: true, help: 'take the task from a template' },
  agent: { type: agent, value: 'NAME', help: `${AGENTS.join(', ')} (default: the first on PATH)` },
  agentCmd: { type: is.text, value: 'CMD', env: 'WGM_AGENT', help: 'a custom agent: a shell command that reads stdin' },
  acpCmd: {
    type: is.text,
    value: 'CMD',
    help: 'an agent that speaks the Agent Client Protocol, such as "gemini --acp"',
  },
  reviewAgent: { type: agent, value: 'NAME', help: 'another agent for reviews and judging' },
  fallbackAgent: {
    type: is.text,
    value: 'NAME',
    help: 'an agent, or a command, that works during a usage limit or an outage',
  },
  candidates: {
    type: is.candidates(AGENTS),
    value: 'N|LIST',
    help: 'attempts at each task side by side: a number, or a list such as claude:opus,codex',
  },
  agentArg: { type: is.texts, value: 'ARG', repeats: true, help: 'an extra argument for the agent' },
  allowCmd: { type: is.texts, value: 'CMD', repeats: true, help: 'a command the agent may run besides the usual ones' },
  allowInstall: { type: is.toggle, help: "let the agent add dependencies with the project's package manager" },
  allowRun: { type: is.toggle, flagOnly: true, help: "let `ralph review` run the branch's code" },
  allowNetwork: { type: is.toggle, help: "open the network in Codex's sandbox, and let Claude Code fetch pages" },
  mcpConfig: { type: is.text, value: 'FILE', help: 'MCP servers for the agent, as {"mcpServers": {…}}' },
  model: { type: is.text, value: 'MODEL', env: 'RALPH_MODEL', remote: true, help: "the model (default: the agent's)" },
  strongModel: { type: is.text, value: 'MODEL', remote: true, help: 'the model for stalls and planning' },
  reviewModel: { type: is.text, value: 'MODEL', remote: true, help: 'the model for reviews and judging' },
  effort: {
    type: effort,
    value: 'LEVEL',
    remote: true,
    help: "how hard the model thinks, such as low or high (default: the agent's)",
  },
  reviewEffort: { type: effort, value: 'LEVEL', remote: true, help: 'the same for reviews and judging' },
  testCmd: { type: is.text, value: 'CMD', help: 'must pass before the run is done (default: detected)' },
  gates: {
    type: is.gates,
    value: 'FILE',
    help: "commands that must pass in every iteration, or none (default: the project's own checks)",
  },
  metric: { type: is.text, value: 'CMD', help: 'the goal of a TASK is the last number that this prints' },
  minimize: { type: is.toggle, help: 'a lower metric is better' },
  maximize: { type: is.toggle, help: 'a higher metric is better' },
  target: { type: is.target, value: 'N', remote: true, help: 'the run is done when the metric reaches this' },
  services: { type: servicesSchema, fileOnly: true, help: 'the programs that must be running for checks and agents' },
  acceptKnownFailures: {
    type: is.toggle,
    remote: true,
    help: "tests that failed before the run, and that no task's check covers, do not keep it from done",
  },
  prove: {
    type: onOrOff,
    value: 'MODE',
    default: 'on',
    remote: true,
    help: "run a task's tests without its change: on or off",
  },
  freshCheckout: {
    type: onOrOff,
    value: 'MODE',
    default: 'on',
    remote: true,
    help: 'run the final checks in a fresh checkout too: on or off',
  },
  completionPromise: {
    type: is.text,
    value: 'TEXT',
    env: 'RALPH_COMPLETION_PHRASE',
    remote: true,
    help: 'what the agent must say to finish a TASK',
  },
  review: {
    type: is.choice(['agent', 'inline', 'off']),
    value: 'MODE',
    default: 'agent',
    remote: true,
    help: 'agent, inline or off',
  },
  finalReview: {
    type: onOrOff,
    value: 'MODE',
    remote: true,
    help: 'review the whole diff at the end: on or off (default: on if the run wrote its own plan)',
  },
  pick: {
    type: is.choice(['order', 'agent']),
    value: 'MODE',
    default: 'order',
    remote: true,
    help: 'who chooses the next task: order or agent',
  },
  maxIterations: {
    type: is.whole(0),
    value: 'N',
    default: '20',
    env: 'RALPH_MAX_ITER',
    remote: true,
    help: 'cap on iterations, 0 for none',
  },
  maxFailures: {
    type: is.whole(1),
    value: 'N',
    default: '3',
    env: 'RALPH_MAX_CONSECUTIVE_FAILURES',
    remote: true,
    help: 'failed attempts in a row before a task is given up',
  },
  maxNoProgress: {
    type: is.whole(1),
    value: 'N',
    default: '3',
    env: 'RALPH_MAX_CONSECUTIVE_NO_PROGRESS',
    remote: true,
    help: 'attempts in a row that change nothing before a task is given up',
  },
  maxBudgetUsd: {
    type: is.amount,
    value: 'X',
    env: 'RALPH_CLAUDE_MAX_BUDGET_USD',
    remote: true,
    help: 'cap on the cost of one agent call',
  },
  maxTotalCostUsd: {
    type: is.amount,
    value: 'X',
    env: 'RALPH_MAX_TOTAL_COST_USD',
    remote: true,
    help: 'cap on the cost of the run',
  },
  maxDuration: { type: is.duration(1), value: 'D', remote: true, help: 'cap on the duration of the run' },
  agentTimeout: { type: is.duration(1), value: 'D', default: '60m', remote: true, help: 'limit on one agent call' },
  idleTimeout: {
    type: is.duration(1),
    value: 'D',
    remote: true,
    help: 'end a call that prints nothing for this long (default: a minute over --check-timeout)',
  },
  checkTimeout: { type: is.duration(1), value: 'D', default: '20m', remote: true, help: 'limit on one check' },
  rotateAfter: { type: is.duration(1), value: 'D', remote: true, help: 'hand over to a fresh agent after this long' },
  rotateAt: {
    type: is.fraction,
    value: 'FRACTION',
    remote: true,
    help: 'or at this share of the context window (default: 0.5, and 0.35 under 100k tokens)',
  },
  contextWindow: { type: is.whole(1000), value: 'TOKENS', remote: true, help: "the model's context window" },
  sleep: {
    type: is.duration(0),
    value: 'D',
    default: '0',
    env: 'RALPH_SLEEP',
    remote: true,
    help: 'pause between iterations',
  },
  retryDelay: {
    type: is.duration(0),
    value: 'D',
    default: '5s',
    remote: true,
    help: 'first pause after a failed call',
  },
  scenarios: { type: is.text, value: 'DIR', help: 'holdout scenarios (default: scenarios/ if present)' },
  threshold: { type: is.score, value: 'N', default: '95', remote: true, help: 'the score each scenario must reach' },
  promptFile: {
    type: is.text,
    value: 'FILE',
    env: 'RALPH_PROMPT_FILE',
    help: 'your instructions (default: PROMPT.md)',
  },
  stopFile: { type: is.text, value: 'FILE', env: 'RALPH_STOP_FILE', help: 'the STOP file (default: beside the plan)' },
  logDir: { type: is.text, value: 'DIR', env: 'RALPH_LOG_DIR', help: 'logs (default: iterations/ beside the plan)' },
  records: {
    type: is.choice(['files', 'commit', 'local']),
    value: 'WHERE',
    default: 'files',
    help: 'keep the records as files that git ignores, commit them, or keep them local, outside your folder',
  },
  commitTemplate: {
    type: is.commitTemplate,
    value: 'TEXT',
    help: 'the commit message, with {{id}}, {{title}} and others',
  },
  requireManifest: { type: is.toggle, help: 'refuse work whose paths the agent did not declare' },
  allowFile: { type: is.texts, value: 'GLOB', repeats: true, help: 'commit this although it looks secret or is huge' },
  allowDangerous: { type: is.toggle, env: 'RALPH_ALLOW_DANGEROUS', help: "bypass the agent's permission checks" },
  sandbox: { type: is.toggle, help: 'run agents and checks under bubblewrap' },
  devcontainer: { type: is.toggle, help: 'run agents and checks through the devcontainer CLI' },
  branch: { type: is.text, value: 'NAME', help: 'the branch that the work lands on (default: the current one)' },
  worktree: { type: is.toggle, help: 'the same as --branch ralph/<run>' },
  inPlace: { type: is.toggle, help: 'work in your folder itself, for checks that pass nowhere else' },
  setup: { type: is.text, value: 'CMD', help: 'makes a new checkout usable (default: by the project)' },
  copy: {
    type: is.texts,
    value: 'PATH',
    repeats: true,
    help: 'a path outside git to copy into each checkout, whatever its size',
  },
  share: { type: is.texts, value: 'PATH', repeats: true, help: 'an ignored path that checkouts reach through a link' },
  parallel: { type: is.whole(1, 64), value: 'N', help: 'components or tasks built at once (compose: 3)' },
  priority: {
    type: is.choice(['high', 'normal', 'low']),
    value: 'LEVEL',
    default: 'normal',
    remote: true,
    help: "who gets a worker's free slot: high, normal or low",
  },
  pr: { type: is.choice(['run', 'task']), value: 'EACH', bare: 'run', help: 'open a pull request per run or per task' },
  followPr: {
    type: is.toggle,
    help: 'with --pr, mend its CI failures, review comments and conflicts until it is merged or closed',
  },
  maxOpenPrs: {
    type: is.whole(1),
    value: 'N',
    help: 'with this many pull requests open, have an agent merge or rebase them first',
  },
  deployWorkflow: { type: is.text, value: 'FILE', help: 'a GitHub workflow whose red run blocks the loop' },
  notify: {
    type: is.text,
    value: 'WHERE',
    help: 'tell of every ending, escalation and long outage: desktop, a URL, or a command that gets JSON on stdin',
  },
  private: {
    type: is.toggle,
    opposite: 'let anyone who reaches the server read and instruct the run',
    help: 'only the owner of RALPH_HOME may read or instruct the run (default with the embedded server)',
  },
  dryRun: { type: is.toggle, env: 'RALPH_DRY_RUN', help: 'show the tasks, commands and first prompt; run nothing' },
  detach: { type: is.toggle, help: 'return as soon as the run has started' },
  force: { type: is.toggle, flagOnly: true, help: 'stop the run that owns this workspace first' },
  json: { type: is.toggle, help: 'print the result as JSON on stdout, and progress on stderr' },
} as const satisfies Record<string, OptionSpec>;

type Table = typeof OPTIONS;
export type OptionName = keyof Table;
type Defaulted = { [K in OptionName]: Table[K] extends { default: string } ? K : never }[OptionName];

/** Options as a person or a program gives them: `"10m"` or a number of seconds for a duration. */
export type GivenOptions = { [K in OptionName]?: z.input<Table[K]['type']> };
/** Options after parsing, with durations in milliseconds. */
export type ParsedOptions = { [K in OptionName]?: z.output<Table[K]['type']> };
export type Options = ParsedOptions & Required<Pick<ParsedOptions, Defaulted>>;

export const optionSpecs = Object.entries(OPTIONS) as [OptionName, OptionSpec][];

/** The options that choose a run's name and files. They cannot change once it has started. */
export const FIXED_OPTIONS: readonly OptionName[] = [
  'workdir',
  'name',
  'after',
  'plan',
  'issues',
  'beads',
  'only',
  'template',
  'minimize',
  'maximize',
  'branch',
  'worktree',
  'inPlace',
  'scenarios',
  'promptFile',
  'stopFile',
  'logDir',
  'records',
  'private',
  'dryRun',
  'force',
];

/** `cluster` is null for the embedded server, which has no login of its own. */
export function wantsPrivacy(options: ParsedOptions, cluster: string | null): boolean {
  return options.private ?? cluster === null;
}

export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** The ways to name the main agent. */
export const AGENT_OPTIONS = ['agent', 'agentCmd', 'acpCmd'] as const;

/** The ways to say where the tasks are. */
const SOURCE_OPTIONS = ['plan', 'issues', 'beads'] as const;

/** Later layers win. A layer that names an agent, a source of tasks or a direction in one way overrides every way in the layers below. */
export function mergeOptions(...layers: ParsedOptions[]): ParsedOptions {
  const merged: ParsedOptions = {};
  for (const layer of layers) {
    for (const ways of [AGENT_OPTIONS, SOURCE_OPTIONS, ['minimize', 'maximize'] as const])
      if (ways.some((way) => layer[way])) for (const way of ways) delete merged[way];
    Object.assign(merged, layer);
  }
  return merged;
}

export function withDefaults(options: ParsedOptions): Options {
  const defaults = optionSpecs.flatMap(([option, spec]) =>
    spec.default === undefined ? [] : [[option, spec.type.parse(spec.default)]],
  );
  return { ...Object.fromEntries(defaults), ...options } as Options;
}

export const configSchema = z.strictObject(
  Object.fromEntries(
    optionSpecs
      .filter(([, spec]) => !spec.flagOnly)
      .map(([option, spec]) => [option, spec.type.optional().describe(spec.help)]),
  ),
);

export function configJsonSchema(): object {
  return { title: 'ralph.yml', ...z.toJSONSchema(configSchema, { io: 'input' }) };
}

/** The options of a build's loops. The duration cap, notifications and pull requests are the build's alone. */
export function childOptions({
  maxDuration: _,
  notify: _notify,
  pr: _pr,
  followPr: _follow,
  deployWorkflow: _deploy,
  ...options
}: Options): Options {
  return options;
}

/** How long the `--notify` command may take. */
export const NOTIFY_TIMEOUT_MS = 30_000;
