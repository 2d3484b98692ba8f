import { copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { z } from 'zod';
import type { ServiceFailure } from '../../checkouts/services.ts';
import type { Picture } from '../../core/status/events.ts';
import { fenced, oneLine } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { SCRATCH } from '../../store/files.ts';
import { MOST_ARTIFACTS, pictureFile, storePicture } from '../../store/pictures.ts';
import { pictureSchema } from '../../store/schemas.ts';
import { findBrowser } from '../../system/browser.ts';
import type { CommandSpec } from '../../system/confinement.ts';
import { isFile, readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { makeIgnoredFolder } from '../../system/disk/write.ts';
import { runCommand } from '../checks/command.ts';
import { leaseAt } from '../checks/lease.ts';
import { hasServices } from '../checks/services.ts';
import { hasOneCheckout, type Purpose } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

// Whether the services start on a commit, and what their pages look like.

const sightSchema = z.object({
  pictures: z.array(pictureSchema),
  failure: z.object({ why: z.string(), log: z.string() }).optional(),
});
type Sight = z.infer<typeof sightSchema>;

/** Starts the services on a commit, and pictures their pages. `base` is what it is built on, if it is not verified. */
export async function lookAt(step: Step, purpose: Purpose, commit: string, base = commit): Promise<Sight> {
  const { run } = step;
  if (!hasServices(run)) return { pictures: [] };
  const { services = {} } = run.options;
  const subject = [await run.repo.treeOf(commit), services];
  const known = run.findings.find('pictures', subject, sightSchema);
  if (known) return known;

  const hasPages = Object.values(services).some(({ pages }) => pages.length > 0);
  const browser = hasPages ? findBrowser() : null;
  if (hasPages && !browser)
    run.warn('no Chrome or Chromium was found, so no page is pictured. Install one, or name it in RALPH_BROWSER_BIN');
  const name = `pictures-${commit.slice(0, 7)}`;
  const lease = await leaseAt(step, purpose, name, commit, { base });
  let pictures = null as Picture[] | null;
  const { output, failure } = await runCommand(
    step,
    lease.checkout,
    name,
    (directory, urls) => (browser ? cameraCommand(run, browser, directory, urls) : { argv: ['true'] }),
    {
      hasServices: true,
      beforeLaunch: async () => !(await lease.ready()),
      async beforeTrim(directory) {
        pictures = browser ? picturesIn(run, join(directory, 'pictures')) : [];
      },
    },
  );
  if (pictures) run.findings.store('pictures', subject, { pictures });
  else if (output && !step.isInterrupted())
    run.warn(`the browser could not picture the pages: ${oneLine(output, 300)}`);
  return { pictures: pictures ?? [], failure };
}

function cameraCommand(
  { options }: Run,
  browser: string,
  directory: string,
  urls: Record<string, string>,
): CommandSpec {
  const folder = join(directory, 'pictures');
  mkdirSync(folder, { recursive: true });
  const pages = Object.entries(options.services ?? {}).flatMap(([name, service]) =>
    service.pages.flatMap((path) => [`${name} ${path}`, `${urls[name]}${path}`]),
  );
  const library = dirname(createRequire(import.meta.url).resolve('playwright-core/package.json'));
  return {
    argv: [process.execPath, shipped('dist', 'camera.js'), browser, folder, ...pages],
    reads: [shipped(), library, browser],
    writes: [folder],
  };
}

function picturesIn(run: Run, folder: string): Picture[] | null {
  const listing = readText(join(folder, 'pictures.json'));
  const taken = listing ? z.array(pictureSchema).parse(JSON.parse(listing)) : null;
  return (
    taken && run.secrets.redactAll(taken.map((one) => ({ ...one, file: one.file && storePicture(run, one.file) })))
  );
}

export function explainFailure({ why, log }: ServiceFailure): string {
  return `With this work, ${why}.${log && `\n\nThe end of its log:\n\n${fenced(log)}`}`;
}

/** Gives a report the pictures of its work, and of the last commit. Says why, if the services do not start on it. */
export async function addPictures(
  { run, step, snapshot }: PhaseContext,
  attempt: Attempt,
  report: ValidationReport,
): Promise<string | null> {
  const { base, commit } = report.candidate;
  const { pictures, failure } = report.problem
    ? { pictures: [], failure: null }
    : await lookAt(step, 'work', commit, base);
  const earlier = pictures.length > 0 && !hasOneCheckout(run) ? (await lookAt(step, 'trial', base)).pictures : [];
  const left = [...report.checks.flatMap((one) => one.pictures ?? []), ...(attempt.said?.pictures ?? [])];
  const artifacts = left.filter(({ label }, index) => left.findIndex((one) => one.label === label) === index);
  const after = [...pictures, ...artifacts.slice(0, MOST_ARTIFACTS)];
  const before = [...earlier, ...snapshot.checks.pictures].filter(({ label }) =>
    after.some((one) => one.label === label),
  );
  if (after.length > 0) {
    report.pictures = { before, after };
    step.emit('pictures', { type: 'pictures', before, after });
  }
  return failure ? explainFailure(failure) : null;
}

/** Copies the pictures to where a reviewer can open them, and lists them for its prompt. */
export function handOver(
  run: Run,
  workdir: string,
  { before, after }: NonNullable<ValidationReport['pictures']>,
): string {
  const folder = join(SCRATCH, 'pictures');
  makeIgnoredFolder(join(workdir, SCRATCH));
  rmSync(join(workdir, folder), { recursive: true, force: true });
  mkdirSync(join(workdir, folder));
  const describe = (when: string, number: number, { label, file, notes }: Picture): string => {
    const stem = label.replace(/\.\w+$/, '').replace(/\W+/g, '-');
    const path = file && isFile(pictureFile(run, file)) && join(folder, `${number}-${when}-${stem}${extname(file)}`);
    if (path) copyFileSync(pictureFile(run, file), join(workdir, path));
    return [`  - ${when}: ${path || 'no picture'}`, ...notes.map((note) => `    - ${note}`)].join('\n');
  };
  return after
    .flatMap((picture, index) => {
      const earlier = before.find(({ label }) => label === picture.label);
      const isSame = earlier?.file === picture.file && String(earlier.notes) === String(picture.notes);
      return [
        `- ${picture.label}${isSame ? ', which is unchanged' : ''}`,
        ...(earlier && !isSame ? [describe('before', index + 1, earlier)] : []),
        describe('after', index + 1, picture),
      ];
    })
    .join('\n');
}
