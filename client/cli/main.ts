#!/usr/bin/env node
import { Command, CommanderError, Option } from 'commander';
import { codeOf, messageOf, UsageError } from '../../core/errors.ts';
import { FIXED_OPTIONS, flagOf, type OptionName, optionSpecs } from '../../core/options/options.ts';
import { EXIT_CODES, EXIT_USAGE } from '../../core/status/exit-codes.ts';
import { plainText } from '../../core/text.ts';
import manifest from '../../package.json' with { type: 'json' };

// Declares the commands. Each one's code is loaded only when it runs, which keeps `--help` quick.

// biome-ignore lint/suspicious/noExplicitAny: commander passes each command its own arguments and flags
type Action = (...args: any[]) => number | Promise<number>;

if (process.env.RALPH_DEBUG) process.setSourceMapsEnabled(true);

const program = new Command('ralph')
  .description('Runs a coding agent in a loop until the checks say that the plan is done.')
  .version(manifest.version)
  .exitOverride()
  .enablePositionalOptions()
  .showHelpAfterError('(add --help for usage)');

function command(usage: string, description: string, load: () => Promise<Action>): Command {
  return program
    .command(usage)
    .description(description)
    .action(async (...args: unknown[]) => {
      process.exitCode = await (await load())(...args.slice(0, -1));
    });
}

/** Adds the options of a run. Their defaults are only shown, since a flag that is not given must not hide ralph.yml. */
function withRunOptions(target: Command, include: (option: OptionName) => boolean = () => true): Command {
  for (const [name, { value, bare, help, default: fallback, env, repeats, opposite }] of optionSpecs.filter(
    ([option, { fileOnly }]) => !fileOnly && include(option),
  )) {
    const placeholder = value ? (bare ? ` [${value}]` : ` <${value}>`) : '';
    const notes = [fallback && `default: ${fallback}`, env && `env: ${env}`, repeats && 'repeatable']
      .filter(Boolean)
      .join(', ');
    const option = new Option(`${flagOf(name)}${placeholder}`, notes ? `${help} (${notes})` : help);
    if (bare) option.preset(bare);
    if (repeats) option.argParser((one: string, earlier: string[] = []) => [...earlier, one]);
    target.addOption(option);
    if (opposite) target.option(flagOf(name).replace('--', '--no-'), opposite);
  }
  return target;
}

const only =
  (...names: OptionName[]) =>
  (option: OptionName): boolean =>
    names.includes(option);
const except =
  (...names: OptionName[]) =>
  (option: OptionName): boolean =>
    !names.includes(option);
const COMPONENT = ['--component <NAME>', 'in a composed build, this component only'] as const;
const NOTE = ['--note <TEXT>', 'text for the next prompt'] as const;
const JSON_FLAG = ['--json', 'print JSON'] as const;

withRunOptions(
  command('run [TASK]', 'work through the plan, or on one TASK', async () => (await import('./run.ts')).run),
);
withRunOptions(
  command(
    'compose [FILE]',
    'build components in parallel, in dependency order',
    async () => (await import('./compose.ts')).compose,
  ),
)
  .option('--mermaid', 'print the graph as Mermaid, and run nothing')
  .option('--from-workspaces', 'draft the file from npm, pnpm or Cargo workspaces');
withRunOptions(
  command(
    'plan [SPEC]',
    'write a plan from a sentence, a spec file, or SPEC.md',
    async () => (await import('./run.ts')).plan,
  ),
  except(
    'branch',
    'worktree',
    'parallel',
    'pr',
    'followPr',
    'maxOpenPrs',
    'deployWorkflow',
    'scenarios',
    'threshold',
    'pick',
    'review',
    'finalReview',
  ),
);
withRunOptions(
  command(
    'review [BASE]',
    'review this branch as a whole, and write the findings to REVIEWS.md',
    async () => (await import('./run.ts')).review,
  ),
  only(
    'workdir',
    'name',
    'plan',
    'agent',
    'agentCmd',
    'acpCmd',
    'agentArg',
    'reviewAgent',
    'model',
    'reviewModel',
    'effort',
    'reviewEffort',
    'allowRun',
    'allowCmd',
    'mcpConfig',
    'maxBudgetUsd',
    'maxTotalCostUsd',
    'maxFailures',
    'agentTimeout',
    'idleTimeout',
    'retryDelay',
    'sandbox',
    'devcontainer',
    'detach',
    'json',
  ),
);
withRunOptions(
  command('tasks', 'print the plan as the engine reads it', async () => (await import('./tasks.ts')).tasks),
  only('workdir', 'plan', 'issues', 'trustAuthor', 'beads'),
)
  .option('--explain', 'print the plan with what each line was taken for')
  .option(...JSON_FLAG);
command('status [NAME]', 'show one run, or a table of all', async () => (await import('./status.ts')).status).option(
  ...JSON_FLAG,
);
command('open [NAME]', 'print the folder that has the work in hand', async () => (await import('./open.ts')).open);
command('logs [NAME]', 'print the run log', async () => (await import('./logs.ts')).logs)
  .option('-f, --follow', 'keep printing until the run ends')
  .option('--iteration <N>', "one iteration's prompts and output")
  .option(...COMPONENT);
command('stop [NAME]', 'stop after the iteration in hand', async () => (await import('./signals.ts')).stop)
  .option('--now', 'end the agent at once')
  .option(...COMPONENT);
command('cancel [NAME]', 'the same as stop --now', async () => (await import('./signals.ts')).cancel).option(
  ...COMPONENT,
);
withRunOptions(
  command(
    'resume [NAME]',
    'continue after a crash, stop, escalation or cap',
    async () => (await import('./resume.ts')).resume,
  )
    .option(...NOTE)
    .option('--all', 'every run that a crash or reboot cut off, without following them'),
  except(...FIXED_OPTIONS),
);
command('escalate [NAME]', 'diagnose, then use the stronger model', async () => (await import('./signals.ts')).escalate)
  .option('--model <MODEL>', 'the stronger model')
  .option(...NOTE)
  .option(...COMPONENT);
command('steer [NAME] [TEXT]', 'put text into the next prompt', async () => (await import('./signals.ts')).steer)
  .option('--always', 'keep it in every prompt for the rest of the run')
  .option(...COMPONENT);
command('skip [NAME] [TASK]', 'leave a task out of this run', async () => (await import('./signals.ts')).skip)
  .option('--undo', 'take an earlier skip back')
  .option(...COMPONENT);
command(
  'accept [NAME] [TASK]',
  "overrule the reviewer on a task's last green attempt",
  async () => (await import('./signals.ts')).accept,
).option(...COMPONENT);
command(
  'merge [NAME]',
  "land a run's branch on the current one, checked on top of it",
  async () => (await import('./amend.ts')).merge,
).option(...JSON_FLAG);
command(
  'drop [NAME] [TASK]',
  "take a finished task's work out again",
  async () => (await import('./amend.ts')).drop,
).option(...JSON_FLAG);
withRunOptions(
  command(
    'redo [NAME] [TASK] [TEXT]',
    'have a finished task done again, with a note',
    async () => (await import('./amend.ts')).redo,
  ),
  except(...FIXED_OPTIONS),
);
command('report [NAME]', "write a run's HTML report", async () => (await import('./report.ts')).report).option(
  '-o, --out <FILE>',
  'where to write it (default: with the logs)',
);
command('dashboard', 'serve a live page of all runs', async () => (await import('./dashboard.ts')).dashboard).option(
  '--port <N>',
  'the port on 127.0.0.1 (default: 7257, or else a free one)',
);
command(
  'mcp',
  "let a coding agent run this folder's runs, as an MCP server on stdio",
  async () => (await import('./mcp.ts')).mcp,
);
command('ui [NAME]', 'open the Temporal UI', async () => (await import('./ui.ts')).ui);
command(
  'temporal [ARGS...]',
  'run the Temporal CLI against the embedded server, as its owner',
  async () => (await import('./temporal.ts')).temporal,
)
  .helpOption(false)
  .allowUnknownOption()
  .passThroughOptions();
withRunOptions(
  command('init [GOAL]', 'set this repository up', async () => (await import('./init.ts')).init),
  only('workdir', 'template'),
);
withRunOptions(
  command(
    'doctor',
    'check the set-up, and rehearse a run without calling an agent',
    async () => (await import('./doctor.ts')).doctor,
  ),
  only(
    'workdir',
    'plan',
    'agent',
    'agentCmd',
    'acpCmd',
    'sandbox',
    'devcontainer',
    'pr',
    'private',
    'testCmd',
    'gates',
    'checkTimeout',
    'maxIterations',
    'records',
    'commitTemplate',
  ),
).option(...JSON_FLAG);
withRunOptions(
  command('demo', 'run the example, with a scripted agent', async () => (await import('./demo.ts')).demo),
  only('json'),
)
  .option('--compose', 'the example of four components')
  .option('--app', 'the example of a web app, with a database and a browser');
command('clean [NAME]', "remove old runs' logs, refs and checkouts", async () => (await import('./clean.ts')).clean)
  .option('--older-than <D>', 'only runs that ended this long ago')
  .option('--all', 'also runs that could be resumed, and those of other folders')
  .option('--dry-run', 'list them, and remove nothing')
  .option('--saved <ID...>', 'delete these saved copies instead, after asking')
  .option('--yes', 'with --saved, do not ask');
command(
  'saved [NAME]',
  'list the copies kept of overwritten files',
  async () => (await import('./saved.ts')).saved,
).option(...JSON_FLAG);
command('restore <ID> [PATH...]', 'bring a saved copy back', async () => (await import('./saved.ts')).restore);
withRunOptions(
  command('worker', 'serve runs that are started elsewhere', async () => (await import('./worker.ts')).worker)
    .requiredOption('--workdir <DIR...>', 'the directories to serve, with everything under them')
    .option('--max-agents <N>', 'agents at once', '4'),
  except('workdir', 'name', 'after', 'only', 'template', 'dryRun', 'detach', 'force', 'json'),
);
command(
  'server <start|status|stop>',
  'the embedded Temporal server',
  async () => (await import('./server.ts')).server,
).option(...JSON_FLAG);

// A reader that has gone away, as with `| head`, or a terminal that has closed, is no fault, and stops no run.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : EXIT_CODES.failed));
}

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  else {
    const hint = codeOf(error) === 'ENOSPC' ? '\nThe disk is full. Free some space first.' : '';
    console.error(process.env.RALPH_DEBUG ? error : `ralph: ${plainText(messageOf(error))}${hint}`);
    process.exitCode = error instanceof UsageError ? EXIT_USAGE : EXIT_CODES.failed;
  }
}
