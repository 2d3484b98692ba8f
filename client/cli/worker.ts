import { UsageError } from '../../core/errors.ts';
import { mergeOptions } from '../../core/options/options.ts';
import { parseEnvironment, parseGiven } from '../../core/options/sources.ts';
import { whole } from '../../core/options/types.ts';
import { SHARED_QUEUE } from '../../core/temporal/names.ts';
import { ralphHome } from '../../store/home.ts';
import { serve } from '../../worker/serve.ts';
import { migrateServedRuns } from '../migrate.ts';
import { print } from './output.ts';

export async function worker({
  workdir,
  maxAgents,
  ...flags
}: {
  workdir: string[];
  maxAgents: string;
}): Promise<number> {
  const limit = whole(1).safeParse(maxAgents);
  if (!limit.success) throw new UsageError(`--max-agents is "${maxAgents}": ${limit.error.issues[0]?.message}.`);
  const given = mergeOptions(parseEnvironment(process.env), parseGiven(flags));
  await migrateServedRuns();
  const serving = await serve({ home: ralphHome(), directories: workdir, maxAgents: limit.data, given });
  let draining = false;
  for (const name of ['SIGTERM', 'SIGINT']) {
    process.on(name, () => {
      // The agents outlive this process, and the next worker attaches to them.
      if (draining) process.exit(1);
      draining = true;
      print('Draining: the calls and checks in hand finish first. A second signal exits at once.');
      serving.drain();
    });
  }
  print(
    `Serving ${serving.directories.join(', ')} on the task queue "${SHARED_QUEUE}" at ${serving.address}, with up to ${limit.data} agents.`,
  );
  await serving.ended;
  return 0;
}
