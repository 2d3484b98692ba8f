import type { LeftOut } from '../../core/tasks/plan.ts';

export interface Issue {
  /** The task's id, such as `GH-12`. */
  id: string;
  /** How a commit names it, such as `#12`. */
  reference: string;
  title: string;
  text: string;
  createdAt: number;
  dependsOn: string[];
  /** It has been closed before. */
  wasReopened?: boolean;
}

/** A commit whose message says that it closes an issue. */
export interface ClosingCommit {
  sha: string;
  time: number;
  message: string;
}

/** What the tracker is to be told of a finished task. */
export interface WriteBack {
  reference: string;
  sha: string;
  /** The lines of the commit's message that say what was checked. */
  evidence: string[];
}

/** A program to run, in the project's folder. */
export interface TrackerCommand {
  argv: string[];
  stdin?: string;
  env: Record<string, string>;
}

export interface Tracker {
  /** For a person, such as "the GitHub issues labelled bug". */
  name: string;
  /** The open issues in the order to work on them, and those that are not taken. */
  list(): Promise<{ issues: Issue[]; leftOut: LeftOut[] }>;
  /** Whether a person has opened the issue again since a commit closed it. */
  isOpenAgain(issue: Issue, commit: ClosingCommit): Promise<boolean>;
  /** The writes that the tracker still lacks, by name and in order. It is asked afresh, so none is made twice. */
  missingWrites(write: WriteBack): Promise<Record<string, TrackerCommand>>;
  /** What the output of a write that failed means. */
  errorOf(output: string): TrackerError;
}

export class TrackerError extends Error {
  /** `refused` means that asking again will not help, as with an issue that was deleted. */
  constructor(
    message: string,
    readonly kind: 'down' | 'refused' | 'login',
    readonly retryAt: number | null = null,
  ) {
    super(message);
  }
}

export const markOf = ({ sha }: Pick<WriteBack, 'sha'>): string => `Done in commit ${sha}`;
