import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Clone } from '../../checkouts/clone.ts';
import type { ServiceFailure, Services } from '../../checkouts/services.ts';
import { prefixOf } from '../../core/options/services.ts';
import { fenced } from '../../core/text.ts';
import { SERVICES_COMMAND } from '../../project/checks/permissions.ts';
import { render } from '../../project/prompts/render.ts';
import { SCRATCH } from '../../store/files.ts';
import { readText, statOf, walk } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { splitZero } from '../../system/git/git.ts';
import { wasLaunched } from '../../system/process/durable.ts';
import { ignoredWrittenSince } from '../produce/outputs.ts';
import type { Run } from '../step/run.ts';

// An agent's services are the engine's processes. The agent asks for a restart through files, which works from any sandbox.

/** A new folder with more files is a service's own as a whole, as a database's is. */
const MOST_IN_FOLDER = 200;

const scratchOf = ({ place }: Services): string => join(place.workdir, SCRATCH);

const mailOf = (services: Services): [asked: string, answer: string] => [
  join(scratchOf(services), 'services.asked'),
  join(scratchOf(services), 'services.answer'),
];

export async function startForAgent(services: Services): Promise<ServiceFailure | null> {
  const { place } = services;
  makeIgnoredFolder(scratchOf(services));
  for (const file of mailOf(services)) rmSync(file, { force: true });
  writeAtomically(join(scratchOf(services), 'services'), readText(shipped('templates', 'services.sh')), {
    mode: 0o755,
  });
  if (!(place instanceof Clone)) return services.start();

  // What they write by themselves is no part of the agent's work, even where git does not ignore it.
  const untracked = async (...flags: string[]): Promise<string[]> =>
    splitZero(await place.repo.git(['ls-files', '-z', '--others', '--exclude-standard', ...flags]));
  const [before, startedAt] = [await untracked(), Date.now()];
  const failure = await services.start();
  const isLarge = (path: string): boolean => !walk(join(place.repo.info.root, path), MOST_IN_FOLDER);
  const folders = (await untracked('--directory')).filter(
    (path) => path.endsWith('/') && !before.some((one) => one.startsWith(path)) && isLarge(path),
  );
  const files = (await untracked()).filter(
    (path) => !before.includes(path) && !folders.some((one) => path.startsWith(one)),
  );
  place.exclude([...folders, ...files, ...(await ignoredWrittenSince(place, startedAt))]);
  return failure;
}

/** Answers the agent's requests until its call is over, and then ends the services. */
export async function serveDuring<T>(
  services: Services | null,
  callFolder: string,
  call: () => Promise<T>,
): Promise<T> {
  if (!services) return call();
  const [asked, answer] = mailOf(services);
  let isOver = false;
  const serve = async (): Promise<void> => {
    for (; !isOver; await sleep(100)) {
      const request = !wasLaunched(callFolder) || statOf(answer) ? '' : readText(asked);
      if (request.endsWith('\n')) writeAtomically(answer, await answerTo(request.trim(), services), { flush: false });
    }
  };
  const calling = call().finally(() => {
    isOver = true;
  });
  await Promise.allSettled([calling, serve()]);
  await services.end();
  return calling;
}

/** The first line is an exit status. */
async function answerTo(request: string, services: Services): Promise<string> {
  if (request === 'log') return `0\n${services.logs(8000) || 'They have printed nothing.'}\n`;
  if (request !== 'restart') return '2\nSay restart or log.\n';
  const failure = await services.restart();
  return failure
    ? `1\n${failure.why}\n${failure.log}\n`
    : '0\nThe services are reset, and run the code as it is now.\n';
}

export function describeServices(
  { files, options }: Run,
  { urls }: Services,
  failure: ServiceFailure | null,
  edits: boolean,
): string {
  return render(files.templates, 'services', {
    services: Object.entries(urls).map(([name, url]) => ({
      name,
      url,
      prefix: prefixOf(name),
      start: options.services?.[name]?.start,
    })),
    command: SERVICES_COMMAND,
    edits,
    failure: failure && { why: failure.why, log: failure.log && fenced(failure.log) },
  });
}
