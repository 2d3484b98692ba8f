import type { Task, TaskOrigin } from './task.ts';

/** What a task may and must do, by where it came from. */
export interface OriginRules {
  /** How the ids of such tasks begin, as in `REPAIR-1`. */
  idPrefix: string;
  /** The type of its Conventional Commit. With null, the task's title decides. */
  commitType: string | null;
  /** A person wrote its text, so the text can allow a guarded file to be changed. */
  writtenByPerson: boolean;
  /** Its text may be anyone's, so nothing at all is allowed by it, and a commit must not act on it. */
  writtenByStranger: boolean;
  /** No other task starts until it is done. */
  comesFirst: boolean;
  /** The run goes on without it if it is given up. */
  optional: boolean;
  /** It is expected to stay red for several iterations, and may need the completion promise. */
  openEnded: boolean;
  /** The test command must be green for it, even if it has never been. */
  needsGreenSuite: boolean;
  /** Its work is to give the project a test command, so that command is detected again after the call. */
  createsSuite: boolean;
  /** Green checks close it even if no file changed. */
  mayChangeNothing: boolean;
  reviewed: boolean;
  /** It is done when fewer pull requests are open than the limit. */
  landsPullRequests: boolean;
  /** Only the holdout judge's next score, or the next fresh checkout, tells whether it did its job. */
  provisional: boolean;
  /** Its goal is `--metric`. Each attempt is committed or thrown away, and none follows up another. */
  measured: boolean;
  /** It mends finished work, so it belongs to the task whose lines it changes. */
  mends: boolean;
  /** It comes from the run's pull request. If it changes nothing, it makes no commit. */
  isFromPullRequest: boolean;
  /** Prefixes of commands that its agent may run, beside the usual ones. */
  extraCommands: readonly string[];
}

const USUAL: OriginRules = {
  idPrefix: 'T',
  commitType: null,
  writtenByPerson: false,
  writtenByStranger: false,
  comesFirst: false,
  optional: false,
  openEnded: false,
  needsGreenSuite: false,
  createsSuite: false,
  mayChangeNothing: false,
  reviewed: true,
  landsPullRequests: false,
  provisional: false,
  measured: false,
  mends: false,
  isFromPullRequest: false,
  extraCommands: [],
};

const FROM_PULL_REQUEST: OriginRules = {
  ...USUAL,
  commitType: 'fix',
  writtenByStranger: true,
  isFromPullRequest: true,
};

const ORIGINS: Record<TaskOrigin, OriginRules> = {
  plan: { ...USUAL, writtenByPerson: true },
  issue: { ...USUAL, writtenByStranger: true },
  request: { ...USUAL, writtenByPerson: true, openEnded: true, needsGreenSuite: true },
  metric: { ...USUAL, writtenByPerson: true, measured: true },
  finding: { ...USUAL, idPrefix: 'FINDING', writtenByPerson: true },
  review: { ...USUAL, idPrefix: 'REVIEW', mends: true },
  fresh: { ...USUAL, idPrefix: 'FRESH', commitType: 'fix', mends: true, provisional: true },
  gates: { ...USUAL, idPrefix: 'GATES', commitType: 'chore', comesFirst: true, mayChangeNothing: true },
  check: {
    ...USUAL,
    idPrefix: 'CHECK',
    commitType: 'test',
    comesFirst: true,
    optional: true,
    needsGreenSuite: true,
    createsSuite: true,
  },
  repair: { ...USUAL, idPrefix: 'REPAIR', commitType: 'fix', mends: true, mayChangeNothing: true },
  scenarios: { ...USUAL, idPrefix: 'HOLDOUT', commitType: 'fix', mends: true, provisional: true },
  ci: { ...FROM_PULL_REQUEST, idPrefix: 'CI', mends: true },
  comment: { ...FROM_PULL_REQUEST, idPrefix: 'COMMENT', mends: true, mayChangeNothing: true },
  conflict: {
    ...FROM_PULL_REQUEST,
    idPrefix: 'CONFLICT',
    commitType: 'chore',
    comesFirst: true,
    needsGreenSuite: true,
    mayChangeNothing: true,
  },
  land: {
    ...USUAL,
    idPrefix: 'LAND',
    commitType: 'chore',
    comesFirst: true,
    mayChangeNothing: true,
    reviewed: false,
    landsPullRequests: true,
    extraCommands: ['gh pr', 'git fetch'],
  },
};

export function rulesFor({ origin }: Pick<Task, 'origin'>): OriginRules {
  return ORIGINS[origin];
}
