import { join } from 'node:path';
import { clip, count, plainText } from '../../core/text.ts';
import type { History } from '../../project/commits/history.ts';
import { findDefinition, refsOf } from '../../store/definition.ts';
import { iterationLogs } from '../../store/journal.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import type { StoredRun } from '../../store/runs.ts';
import { storedSecrets } from '../../store/secrets.ts';
import { readText } from '../../system/disk/files.ts';
import { orNull } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import type { Iteration } from './data.ts';
import { type Html, html } from './html.ts';

// A change as a page shows it: file by file, with those that no person wrote folded away.

const MOST_FILES = 400;
const MOST_PATHSPECS = 500;
/** Each file gets this much, however many there are. */
const LEAST_ROOM = 1500;
const OPEN_FILES = 30;
const GENERATED_PATH =
  /\.(min\.(js|css)|map|snap|pb\.go|generated\.\w+|g\.dart)$|_pb2(_grpc)?\.py$|(^|\/)(dist|vendor|generated|__generated__|__snapshots__)\//;
const GENERATED_MARK = /^@@ -\d+(,\d+)? \+1(,\d+)? @@.*\n(.*\n){0,4}.*(@generated|DO NOT EDIT|[Aa]uto-?generated)/m;

interface FileChange {
  path: string;
  /** What git says of it beside its lines, such as that it is new. */
  remark: string;
  lines: string[];
  isGenerated: boolean;
}

/** Reads a run's changes from git. */
export class Changes {
  private readonly repo: Repo;
  private readonly leftOut: string[];

  constructor(private readonly run: StoredRun) {
    this.repo = new Repo(run.definition.repo);
    this.leftOut = pathsOutsideWork(run.definition)
      .slice(0, MOST_PATHSPECS)
      .map((path) => `:(exclude,literal)${path}`);
  }

  /** Commits that follow each other are one change. */
  async ofCommits(commits: readonly string[], history: History, id: string, room: number): Promise<Html[]> {
    const ranges: [string, string][] = [];
    for (const sha of commits) {
      const last = ranges.at(-1);
      if (last && history.commits.find((one) => one.sha === sha)?.parents[0] === last[1]) last[1] = sha;
      else ranges.push([sha, sha]);
    }
    const parts: Html[] = [];
    for (const [first, last] of ranges) {
      const name =
        first === last ? `Commit ${last.slice(0, 7)}` : `Commits ${first.slice(0, 7)} to ${last.slice(0, 7)}`;
      parts.push(
        await this.show((await this.patch(`${first}^`, last)) ?? '', `${id}-${first.slice(0, 7)}`, room, name),
      );
    }
    return parts;
  }

  /** The work as an iteration left it, from its commit or else from its logs. */
  async ofAttempt({ loopId, number, index }: Iteration, room: number): Promise<Html> {
    const { home, definition } = this.run;
    const loop = (loopId && findDefinition(home, `${definition.key}/${loopId}`)) || definition;
    const ref = `${refsOf(loop)}/attempt-${number}`;
    const logged = join(iterationLogs(join(definition.files.logs, loopId), number), 'attempt.diff');
    return this.show(
      (await this.patch(`${ref}^`, ref)) || readText(logged),
      `iteration-${index}`,
      room,
      'The work so far',
    );
  }

  private patch(from: string, to: string): Promise<string | null> {
    return orNull(this.repo.patch(from, to, this.leftOut, Number.POSITIVE_INFINITY));
  }

  private async show(patch: string, id: string, room: number, name: string): Promise<Html> {
    const all = patch
      .split(/^diff --git /m)
      .slice(1)
      .map(parseFile);
    if (all.length === 0) return html`<p class="quiet">${name}: no change to show.</p>`;
    const input = all.map(({ path }) => `${path}\0`).join('');
    const marked =
      (await orNull(this.repo.git(['check-attr', '-z', '--stdin', 'linguist-generated'], { input }))) ?? '';
    for (const file of all)
      file.isGenerated ||= [`set`, `true`].some((value) =>
        `\0${marked}`.includes(`\0${file.path}\0linguist-generated\0${value}\0`),
      );
    const files = all.toSorted((a, b) => Number(a.isGenerated) - Number(b.isGenerated)).slice(0, MOST_FILES);
    const written = files.filter(({ isGenerated }) => !isGenerated).length;
    const each = Math.max(LEAST_ROOM, Math.min(room, Math.floor((4 * room) / Math.max(1, written))));
    const secrets = storedSecrets(this.run.directory);
    const sections = files.map(({ path, remark, lines, isGenerated }, index) => {
      const limit = isGenerated ? LEAST_ROOM : each;
      const text = secrets.redact(plainText(lines.join('\n').slice(0, 2 * limit)));
      const cut = text.length > limit && html`<p class="quiet">This file's change is cut here. git has all of it.</p>`;
      const notes = [remark, isGenerated && 'generated'].filter(Boolean).join(', ');
      return html`<details class="file" id="${id}-file-${index}" ${!isGenerated && index < OPEN_FILES && 'open'}><summary><code>${path}</code> ${sizeOf(lines)} <span class="quiet">${notes}</span></summary>${text && html`<pre tabindex="0">${clip(text, limit).split('\n').map(diffLine)}</pre>`}${cut}</details>`;
    });
    const more =
      all.length > files.length && html`<p class="quiet">And ${count(all.length - files.length, 'more file')}.</p>`;
    return html`<p class="quiet">${name}: ${count(all.length, 'file')} ${sizeOf(all.flatMap(({ lines }) => lines))}</p>${sections}${more}`;
  }
}

function parseFile(text: string): FileChange {
  const start = text.search(/^@@/m);
  const head = start < 0 ? text : text.slice(0, start);
  const names = head.slice(0, head.indexOf('\n'));
  const path =
    /^rename to (.*)/m.exec(head)?.[1] ?? names.slice((names.length + 1) / 2).replace(/^("?)b\/(.*)\1$/, '$2');
  const renamed = /^rename from (.*)/m.exec(head)?.[1];
  const remarks = [
    /^(new|deleted) file/m.exec(head)?.[1],
    renamed && `was ${renamed}`,
    /^new mode/m.test(head) && 'new mode',
    /^Binary/m.test(head) && 'binary, or over 1 MiB',
  ];
  const body = start < 0 ? '' : text.slice(start).trimEnd();
  const isGenerated = LOCKFILE.test(path) || GENERATED_PATH.test(path) || GENERATED_MARK.test(body.slice(0, 1000));
  return { path, remark: remarks.filter(Boolean).join(', '), lines: body ? body.split('\n') : [], isGenerated };
}

function sizeOf(lines: readonly string[]): Html {
  const amount = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return html`<span class="size"><span class="good">+${amount('+')}</span> <span class="bad">−${amount('-')}</span></span>`;
}

function diffLine(text: string): Html {
  const kind = { '@': 'quiet', '+': 'added', '-': 'removed' }[text[0] ?? ''];
  return kind ? html`<span class="${kind}">${text}</span>\n` : html`${text}\n`;
}
