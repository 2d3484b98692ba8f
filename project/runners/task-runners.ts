// Turbo, Nx and `pnpm -r` run the tests of several packages side by side.

export const TASK_RUNNER_ENV = {
  // A package whose result is cached writes no report.
  TURBO_FORCE: 'true',
  NX_SKIP_NX_CACHE: 'true',
  // Turbo's strict mode would drop the variables that add the reporters.
  TURBO_ENV_MODE: 'loose',
};

/** How Turbo, Nx and pnpm announce a task whose lines may begin with its label and a colon. */
const ANNOUNCEMENT = /^(?:(\S+:\S+): cache (?:bypass|miss|hit)\b|> nx run ([^\s:]+):|(\S+ \S+)\$ )/;
const LONGEST_LABEL = 300;
/** What Nx, and Turbo on GitHub, put above a task's lines where they have no label. */
const HEADING = /^(?:> nx run |::group::)\S+:\S/;
const END = /^(?: NX {3}|::endgroup::)/;

/**
 * The lines of each task without their labels, in the order of the tasks' names. The lines that are no task's come
 * last. Other output is one such group.
 */
export function byTask(output: string): string[][] {
  const labels = new Set<string>();
  const tasks = new Map<string, string[]>();
  const rest: string[] = [];
  const linesOf = (task: string): string[] => tasks.get(task) ?? (tasks.set(task, [task]).get(task) as string[]);
  let current = rest;
  for (const line of output.split('\n')) {
    const announced = ANNOUNCEMENT.exec(line.slice(0, LONGEST_LABEL))?.slice(1).find(Boolean);
    if (announced) labels.add(announced);
    const label = labels.size > 0 ? /^(.*?):(?: |$)/.exec(line)?.[1] : undefined;
    if (END.test(line)) current = rest;
    if (HEADING.test(line)) current = linesOf(line);
    else if (label && labels.has(label)) linesOf(`${label}:`).push(line.slice(label.length + 2));
    else current.push(line);
  }
  return [...[...tasks.keys()].sort().map(linesOf), rest];
}
