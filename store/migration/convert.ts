import { join, relative } from 'node:path';
import { readWithBackup } from '../../system/disk/json.ts';
import { isInside } from '../../system/disk/paths.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { type OldFacts, oldDecisionsSchema, oldDefinitionSchema, oldFactsSchema } from './formats.ts';

// Shows the files of an old run in today's form, and changes nothing. That is enough to read the run. Before it can go
// on, `worker/migration/` must make commits of its work. Each function gives JSON for today's schema to parse.

export function currentDefinition(home: string, stored: unknown): unknown {
  const old = oldDefinitionSchema.safeParse(stored).data;
  if (!old) return stored;
  const { origin, originRepo, repo, foreign } = old;
  const excluded = foreign.filter((path) => isInside(repo.root, path) && (path === home || path.endsWith('/.beads')));
  // The default has changed, and a run keeps the way that it began with.
  const given = { ...old.given, records: old.options.records };
  return {
    ...old,
    workdir: origin,
    repo: originRepo,
    given,
    excludedPaths: excluded.map((path) => relative(repo.root, path)),
  };
}

export function currentDecisions(stored: unknown): unknown {
  const candidate = { base: '', commit: '', work: '' };
  const old = oldDecisionsSchema.safeParse(stored).data;
  return old ? { decisions: old.decisions.map((decision) => ({ ...decision, candidate })) } : stored;
}

/** Null for a run that never had any. */
export function readOldFacts(runFolder: string): OldFacts | null {
  return readWithBackup(join(runFolder, 'facts.json'), oldFactsSchema);
}

/** No work has a commit yet, so `start` stands in for each. */
export function snapshotFrom(facts: OldFacts, start: string): unknown {
  const { state, attempt } = facts;
  // Many sections have kept the names of their fields, and their schemas pick those out.
  return {
    workflow: state && { hasNewMessage: false, ...state, ...withoutMessages(state) },
    results: resultsFrom(facts),
    line: { tip: start, landed: start },
    tasks: tasksFrom(facts, start),
    added: facts.added,
    current: facts.current,
    attempt: attempt && { serial: state?.serial ?? 0, ...attempt, findings: null, judgement: null, review: null },
    checks: { ...facts, rehearsed: null, fresh: facts.freshCheckout },
    planning: { ...facts, isPlanned: facts.planned },
    memory: facts,
    heard: { ...facts, taken: Object.keys(facts.decisionsTaken).map(Number) },
    judging: { scores: facts.scores, review: facts.branchReview },
    tracker: facts.tracker,
    lastPullRequest: facts.lastPullRequest,
  };
}

function withoutMessages({ components, due }: NonNullable<OldFacts['state']>): object {
  if (components) return { components: components.map((component) => ({ ...component, inbox: null })) };
  // A task that was about to be given up gets another attempt where 0.1.0 has not kept its history.
  return { due: due.filter((step) => step.kind !== 'block' || step.history) };
}

function tasksFrom(facts: OldFacts, start: string): Record<string, object> {
  const tasks = new Map<string, object>();
  const set = (key: string, fields: object): unknown => tasks.set(key, { ...tasks.get(key), ...fields });
  for (const [key, blocked] of Object.entries(facts.blocked)) set(key, { blocked });
  for (const [key, feedback] of Object.entries(facts.feedback)) set(key, { feedback });
  for (const [key, question] of Object.entries(facts.questions)) set(key, { question });
  for (const [key, evidence] of Object.entries(facts.evidence))
    set(key, { done: { commit: null, evidence, isTickDue: false } });
  for (const [key, { changes, ...refused }] of Object.entries(facts.refused))
    set(key, { refused: { ...refused, candidate: { base: start, commit: start, work: fingerprint(changes) } } });
  for (const key of facts.redAtRest) set(key, { failedBeforeWork: true });
  const { lastWork: judgedWork, manifest, diagnosis, handoff, denied } = facts;
  const inHand = Object.entries({ judgedWork, manifest, diagnosis, handoff, denied }).filter(([, value]) => value);
  if (facts.current) set(facts.current, Object.fromEntries(inHand));
  return Object.fromEntries(tasks);
}

/**
 * The new workflow goes through the steps since the saved state again, and gets these results in place of work. Work
 * that was not recorded is judged again, in a checkout.
 */
function resultsFrom({ results }: OldFacts): Record<string, unknown> {
  const converted = Object.entries(results).flatMap(([key, result]) => {
    const [serial, phase = '', argument = ''] = key.split('/');
    const isJudgedAgain = `${serial}/validate/` in results && !(`${serial}/record/` in results);
    if (isJudgedAgain && ['validate', 'judge', 'review'].includes(phase)) return [];
    const instance = phase === 'analyze' ? argument.slice(1) : Number.parseInt(argument, 10) || 0;
    return [[`${serial}/${phase}/${instance}`, result]];
  });
  return Object.fromEntries(converted);
}
