import { agentFor, installedAgents } from '../../agents/index.ts';
import { AGENT_OPTIONS } from '../../core/options/options.ts';
import { inStartingOrder } from '../../core/options/services.ts';
import { isWebhook } from '../../core/status/notification.ts';
import { criticalPath, type GraphNode, toMermaid, waves } from '../../core/tasks/graph.ts';
import { readyTasks, toTaskSummary } from '../../core/tasks/task.ts';
import { pinAttempt } from '../../project/checks/attempt.ts';
import { candidateGates, commandsOf } from '../../project/checks/commands.ts';
import { permissionsOf } from '../../project/checks/permissions.ts';
import { render } from '../../project/prompts/render.ts';
import { implementPrompt, projectView } from '../../project/prompts/views.ts';
import { type Draft, describeMode } from '../../project/starting/draft.ts';
import { blankSnapshot } from '../../store/snapshot.ts';
import { currentTasks, tasksToShow } from '../../store/tasks.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { print, printJson } from './output.ts';
import { printTasks } from './tasks.ts';

/** Shows what a run would do. It needs no agent and no server, and writes nothing. */
export function dryRun(drafted: Draft): number {
  const { definition } = drafted;
  const notes = drafted.notes.map(({ text }) => text);
  const { options, job } = definition;
  const snapshot = blankSnapshot(definition.start.sha, job.tracker ? drafted.tasks : job.tasks);
  const tasks =
    (job.only && !job.build ? currentTasks({ run: drafted, snapshot }) : tasksToShow(drafted, snapshot)) ?? [];
  const candidates = candidateGates(definition);
  definition.learned.gates = candidates;
  const commands = commandsOf(definition);
  const [first] = job.build ? [] : readyTasks(tasks);
  const planning = job.request !== null && {
    ...projectView(drafted, commands.gates, commands.suite),
    planPath: displayPath(definition.workdir, definition.files.plan ?? ''),
  };
  const attempt = first && pinAttempt(first, tasks, commands, job);
  const hasAgent = AGENT_OPTIONS.some((way) => options[way]) || installedAgents().length > 0;
  const agent = hasAgent ? agentFor(options, 'implement', { strong: false, model: null, fallback: false }) : null;
  const prompt = planning
    ? render(definition.files.templates, 'plan', planning)
    : attempt &&
      implementPrompt(drafted, snapshot, attempt, {
        reflect: false,
        onlyEdits: agent?.adapter.onlyEdits,
        toolchain: permissionsOf(definition, attempt).toolchain,
      });
  const agentName = agent && (agent.command ?? agent.adapter.name);
  const graph = job.build && describeGraph(job.build.components);
  if (options.json) {
    const { workdir: _workdir, ...effective } = options;
    printJson({
      plan: definition.files.plan,
      tasks: tasks.map(toTaskSummary),
      agent: agentName,
      testCmd: commands.suite,
      gates: commands.gates,
      options: { ...effective, ...(effective.notify && isWebhook(effective.notify) && { notify: 'a URL' }) },
      notes,
      ...graph,
      prompt: prompt ?? null,
    });
    return 0;
  }
  print('A dry run: nothing is started or changed.', 'quiet');
  print(describeMode(definition));
  if (definition.files.plan)
    print(
      `Plan: ${displayPath(definition.workdir, definition.files.plan)}${planning ? ', which the agent writes first' : ''}`,
    );
  print(
    `Agent: ${agentName ?? 'none is on PATH'}${agent?.model ? `, model ${agent.model}` : ''}. Review: ${options.review}. Iterations: ${options.maxIterations || 'no cap'}.`,
  );
  print(`Test command: ${commands.suite ?? 'none'}`);
  print(
    `Gates${candidates.length > 0 ? ', each if it is green at the start' : ''}:${commands.gates.map((gate) => `\n  ${gate}`).join('') || ' none'}`,
  );
  for (const [name, { start }] of inStartingOrder(options.services)) print(`Service ${name}: ${start}`);
  if (job.build?.validation) print(`Integration: ${job.build.validation}`);
  for (const note of notes) print(`Warning: ${note}`, 'notice');
  print('');
  printTasks(tasks, drafted.leftOut);
  if (graph) {
    print(`\nOrder (a line's components can run together, up to ${options.parallel ?? 3} at once):`, 'heading');
    for (const [index, wave] of graph.waves.entries()) print(`  ${index + 1}. ${wave.join(', ')}`);
    print(`Critical path: ${graph.criticalPath.join(' → ')}\n\n\`\`\`mermaid\n${graph.mermaid}\n\`\`\``);
  }
  if (prompt) print('\nThe first prompt:\n', 'heading');
  if (prompt) print(prompt);
  return 0;
}

function describeGraph(components: readonly GraphNode[]): {
  waves: string[][];
  criticalPath: string[];
  mermaid: string;
} {
  return {
    waves: waves(components).map((wave) => wave.map(({ name }) => name)),
    criticalPath: criticalPath(components),
    mermaid: toMermaid(components),
  };
}
