import * as z from 'zod';
import { type LeftOut, MAX_TASKS } from '../../core/tasks/plan.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { ask, commentOn, parseAnswer } from './program.ts';
import {
  type ClosingCommit,
  type Issue,
  markOf,
  type Tracker,
  type TrackerCommand,
  TrackerError,
  type WriteBack,
} from './tracker.ts';

const ENV = { NO_COLOR: '1', BD_JSON_ENVELOPE: '0' };
const text = z.string().nullish();
const beadSchema = z.object({
  // An id becomes an argument, so it must not look like a flag.
  id: z.string().regex(/^\w[\w.-]{0,99}$/),
  title: z.string(),
  status: z.string(),
  issue_type: text,
  created_at: text,
  description: text,
  design: text,
  acceptance_criteria: text,
  notes: text,
  blocked_by: z.array(z.string()).nullish(),
});
type Bead = z.infer<typeof beadSchema>;

/** The ready work of a Beads database through `bd`, and after it the work that waits only for that. */
export class Beads implements Tracker {
  readonly name = 'the ready work in Beads';

  constructor(private readonly folder: string) {}

  async list(): Promise<{ issues: Issue[]; leftOut: LeftOut[] }> {
    const ready = await this.get(['ready', '--limit', String(MAX_TASKS + 1)], beadSchema);
    const blocked = await this.get(['blocked'], beadSchema);
    const whyNot = ({ status, issue_type }: Bead): string | null =>
      issue_type === 'epic'
        ? 'an epic is done through its tasks'
        : status === 'open'
          ? null
          : `its status is ${oneLine(status, 40)}`;
    const taken = new Map(ready.filter((bead) => !whyNot(bead)).map((bead) => [bead.id, bead]));
    for (let before = -1; before < taken.size; ) {
      before = taken.size;
      for (const bead of blocked)
        if (!whyNot(bead) && bead.blocked_by?.every((id) => taken.has(id))) taken.set(bead.id, bead);
    }
    const leftOut = [...ready, ...blocked]
      .filter(({ id }) => !taken.has(id))
      .map((bead) => ({
        line: 0,
        text: `${bead.id} ${oneLine(bead.title, 120)}`,
        why: whyNot(bead) ?? `it waits for ${oneLine(listSome(bead.blocked_by?.filter((id) => !taken.has(id)) ?? []))}`,
      }));
    return { issues: [...taken.values()].map(issueOf), leftOut };
  }

  /** A bead is closed before it gets its comment, so only a person can have left it open with one. */
  isOpenAgain({ reference }: Issue, { sha }: ClosingCommit): Promise<boolean> {
    return this.hasComment(reference, sha);
  }

  async missingWrites(write: WriteBack): Promise<Record<string, TrackerCommand>> {
    const { reference: id, sha } = write;
    if (await this.hasComment(id, sha)) return {};
    const [bead] = await this.get(['show', id], beadSchema.pick({ status: true }));
    if (!bead) throw new TrackerError(`bd no longer has ${id}`, 'refused');
    return {
      ...(bead.status !== 'closed' && { close: { argv: ['bd', 'close', id, '--reason', markOf(write)], env: ENV } }),
      comment: { argv: ['bd', 'comments', 'add', id, commentOn(write, '')], env: ENV },
    };
  }

  errorOf(output: string): TrackerError {
    const isFinal = /(issue|issues)\b.{0,60}not found|no issues? found|cannot close/i.test(output);
    return new TrackerError(`bd: ${oneLine(output, 400)}`, isFinal ? 'refused' : 'down');
  }

  private async hasComment(id: string, sha: string): Promise<boolean> {
    const comments = await this.get(['comments', id], z.object({ text }));
    return comments.some((comment) => comment.text?.includes(markOf({ sha })));
  }

  /** By its version, `bd` gives a list, one item alone, null for none, or any of these under `data`. */
  private async get<T>(args: string[], item: z.ZodType<T>): Promise<T[]> {
    const command = { argv: ['bd', ...args, '--json'], env: ENV };
    const { stdout, complaint } = await ask(command, this.folder, 'Install Beads, and run `bd init`.');
    if (complaint !== null) throw this.errorOf(complaint);
    const asList = (value: unknown): unknown => [Object(value).data ?? value ?? []].flat();
    return parseAnswer(stdout.trim() || 'null', z.preprocess(asList, z.array(item)), 'bd');
  }
}

function issueOf(bead: Bead): Issue {
  const parts = [
    bead.description,
    bead.design && `Design:\n${bead.design}`,
    bead.acceptance_criteria && `Acceptance criteria:\n${bead.acceptance_criteria}`,
    bead.notes && `Notes:\n${bead.notes}`,
  ];
  return {
    id: bead.id,
    reference: bead.id,
    title: bead.title,
    text: parts.filter(Boolean).join('\n\n'),
    createdAt: Date.parse(bead.created_at ?? '') || 0,
    dependsOn: bead.blocked_by ?? [],
  };
}
