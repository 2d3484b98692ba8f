import { dirname, join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { composeSchema, MAX_COMPONENTS } from '../../core/options/compose.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import { findCycle } from '../../core/tasks/graph.ts';
import { isOpen, newTask } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { PlanFile, type PlanTask, refuseDoubts } from '../../plan/index.ts';
import type { Build, Component, RunDefinition } from '../../store/definition.ts';
import { isFile } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import { readYaml } from '../../system/disk/yaml-file.ts';
import type { Commands } from '../checks/commands.ts';

const KEYS = [
  'components',
  'integration',
  'setup',
  'copy',
  'name',
  'task',
  'plan',
  'interface',
  'files',
  'validation',
  'depends_on',
];

/** Reads a compose file. Its `setup` and `copy` become options of the run, unless a flag gives them. */
export function readBuild(definition: RunDefinition, file: string, { gates }: Commands): Build {
  if (!isFile(file))
    throw new UsageError(
      `There is no compose file at ${file}. Write one, or draft it with \`ralph compose --from-workspaces\`.`,
    );
  const yaml = readYaml(file, KEYS);
  if (typeof yaml.value !== 'object' || !yaml.value || Array.isArray(yaml.value))
    throw yaml.errorAt([], 'expected "components:", and under it a list of components.');
  const { components: written, integration, setup, copy } = yaml.parse(composeSchema);
  const names = written.map(({ name }) => name);
  // Branches and folders are named after components, and some disks ignore case.
  const lower = names.map((name) => name.toLowerCase());
  const components = written.map((one, index): Component => {
    const fail = (key: string, problem: string): UsageError => yaml.errorAt(['components', index, key], problem);
    const { name, task, files, validation = null } = one;
    if (lower.indexOf(name.toLowerCase()) < index)
      throw fail('name', `the name "${name}" is a duplicate. Give each component its own.`);
    if (name.toLowerCase() === INTEGRATION)
      throw fail('name', `"${INTEGRATION}" is the name of the final pass. Choose another.`);
    const dependsOn = [
      ...new Set(
        one.depends_on
          .flatMap((text) => text.split(/[,\s]+/))
          .map((text) => names[lower.indexOf(text.toLowerCase())] ?? text),
      ),
    ];
    const unknown = dependsOn.find((dependency) => !names.includes(dependency));
    if (unknown !== undefined)
      throw fail(
        'depends_on',
        `${name} depends on "${oneLine(unknown, 60)}", which is unknown. The components are ${listSome(names)}.`,
      );
    if (Boolean(task) === Boolean(one.plan)) throw fail('name', `${name} needs either a "task" or a "plan".`);
    const plan = one.plan
      ? [definition.workdir, dirname(file)].map((base) => realPath(resolve(base, one.plan ?? ''))).find(isFile)
      : null;
    if (plan === undefined)
      throw fail('plan', `there is no plan at ${oneLine(one.plan ?? '')}. Write it, or give ${name} a "task".`);
    const planned = plan ? refuseDoubts(new PlanFile(plan).read(), plan).tasks : [];
    if (!validation && gates.length === 0 && !planned.some((each) => each.validation)) {
      throw fail('name', `nothing can check ${name}. Give it a "validation" command.`);
    }
    const title = oneLine(task?.split('\n')[0] ?? '', 200);
    const tasks = task
      ? [newTask({ id: 'T1', title, description: title === task ? '' : task, validation, files })]
      : [];
    return {
      name,
      dependsOn,
      weight: Math.max(1, planned.filter(isOpen).length),
      tasks,
      plan,
      validation,
      files,
      interface: one.interface ?? '',
      taskKey: null,
    };
  });
  const cycle = findCycle(components);
  if (cycle)
    throw yaml.errorAt(
      ['components', names.indexOf(cycle[0] ?? ''), 'depends_on'],
      `the dependencies form a cycle: ${cycle.join(' → ')}. Remove one of them.`,
    );
  definition.given = { ...(setup && { setup }), ...(copy && { copy }), ...definition.given };
  definition.options = { ...definition.options, ...definition.given };
  return { components, validation: integration?.validation ?? null, file: realPath(file) };
}

/**
 * Makes a component of each open task of a plan. It waits for the wave before its own. Where the format has no waves, a
 * task that declares no dependency waits for the phase before its own.
 */
export function splitPlan(plan: PlanFile, { gates, suite }: Commands, only: string[] | null = null): Build {
  const open = plan
    .read()
    .tasks.filter((task) => isOpen(task) && !task.followUpOf && (only?.includes(task.key) ?? true));
  const fail = (task: PlanTask, problem: string): UsageError =>
    new UsageError(`${join(plan.path, task.file ?? '')}:${task.line}: ${problem}`);
  if (open.length > MAX_COMPONENTS)
    throw new UsageError(`${plan.path} has more than ${MAX_COMPONENTS} open tasks. Run it without --parallel.`);
  const stageOf = ({ wave, phase }: PlanTask): number | string | null => wave ?? phase;
  const stages = [...new Set(open.map(stageOf))];
  const openIds = new Set(open.map(({ id }) => id));
  const graph = (byPhase: boolean): Component[] =>
    open.map((task) => {
      if (!/^\w[\w.-]*$/.test(task.id))
        throw fail(
          task,
          `"${task.id}" cannot name a branch. Use letters, digits and dashes in ids, or leave out --parallel.`,
        );
      if (task.status === 'blocked')
        throw fail(task, `${task.id} is blocked. Change its status, or leave out --parallel.`);
      if (!task.validation && !task.judge && !suite && gates.length === 0)
        throw fail(task, `nothing can check ${task.id}. Give it a validation command.`);
      const before = stages[stages.indexOf(stageOf(task)) - 1];
      const waits = byPhase && (task.wave !== undefined || task.dependsOn.length === 0);
      const earlier = waits ? open.filter((one) => stageOf(one) === before) : [];
      const dependsOn = [
        ...new Set([...task.dependsOn.filter((id) => openIds.has(id)), ...earlier.map(({ id }) => id)]),
      ];
      const { id, key, title, description, validation, files, judge } = task;
      const own = newTask({ id, key, title, description, validation, files, judge });
      return {
        name: id,
        dependsOn,
        weight: 1,
        tasks: [own],
        plan: null,
        validation,
        files,
        interface: title,
        taskKey: key,
      };
    });
  // If ordering by phase makes a cycle with the declared dependencies, only the declared ones count.
  const phased = graph(true);
  return { components: findCycle(phased) ? graph(false) : phased, validation: null, file: null };
}
