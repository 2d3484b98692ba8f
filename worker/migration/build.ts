import { join } from 'node:path';
import { type BuildState, INTEGRATION, initialBuild } from '../../core/policy/build.ts';
import type { LoopState } from '../../core/policy/state.ts';
import { addCost } from '../../core/status/events.ts';
import { branchOf, loopsOf, refsOf } from '../../store/definition.ts';
import { loadSnapshot, type Snapshot } from '../../store/snapshot.ts';
import { isFile, listDirectory } from '../../system/disk/files.ts';
import { writeStored } from '../../system/disk/json.ts';
import { orNull } from '../../system/git/git.ts';
import type { OldLoop } from './old-loop.ts';

/** A build saved its state only at an ending, so this makes it from what its loops and its merges have left. */
export async function convertBuild({ home, definition, directory, repo }: OldLoop, snapshot: Snapshot): Promise<void> {
  const refs = refsOf(definition);
  const merged = await repo.resolve(`${refs}/+merged`);
  if (!merged) return;
  const { start } = definition;
  const shared = await orNull(repo.git(['merge-base', merged, snapshot.line.tip]));
  await repo.git([
    'update-ref',
    `${refs}/+base`,
    shared && (await repo.contains(shared, start.sha)) ? shared : start.sha,
  ]);

  const loops = loopsOf(home, definition.key);
  const state: BuildState = initialBuild(
    definition.job.build?.components.map(({ name, dependsOn, weight }) => ({ name, dependsOn, weight })) ?? [],
  );
  state.elapsedMs = snapshot.workflow?.elapsedMs ?? 0;
  // The keys of its events hold the numbers of its steps.
  state.serial = Math.max(snapshot.workflow?.serial ?? 1, ...listDirectory(join(directory, 'steps')).map(Number));
  for (const loop of loops) {
    const id = loop.key.slice(definition.key.length + 1);
    const {
      iterations = 0,
      costUsd = null,
      checked = false,
    } = (loadSnapshot(home, loop).workflow as LoopState | null) ?? {};
    const component = state.components.find(({ name }) => name === loop.child?.component);
    state.booked[id] = { iterations, costUsd };
    state.costUsd = addCost(state.costUsd, costUsd);
    if (component) component.iterations += iterations;
    else state.integrationIterations += iterations;
    const marker = join(directory, 'merges', `${id}.json`);
    if (!component || !isFile(marker)) continue;
    Object.assign(component, { stage: 'merged', verified: checked });
    writeStored(marker, { tip: (await repo.resolve(`refs/heads/${branchOf(definition, id)}`)) ?? merged });
  }
  snapshot.workflow = state;

  // Merges were made on this branch, so it may be at one that was not mended. That merge is made again.
  const branch = `refs/heads/${branchOf(definition, INTEGRATION)}`;
  const at = await repo.resolve(branch);
  if (!at || at === merged || loops.some(({ key }) => key.endsWith(`/${INTEGRATION}`))) return;
  await repo.git(['update-ref', '--stdin'], {
    input: `update ${refs}/superseded-merge ${at}\nupdate ${branch} ${merged}\n`,
  });
}
