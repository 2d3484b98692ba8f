import { distinct } from '../lists.ts';
import { oneLine } from '../text.ts';

// Words a commit as the repository does. Where a hook refuses that, there are other wordings to try.

/** `feat: add x`, `parser: add x`, `ABC-12 Add x`, `✨ Add x` and `Add x`. */
export const STYLES = ['conventional', 'area', 'ticket', 'emoji', 'plain'] as const;
export type Style = (typeof STYLES)[number];

export interface Convention {
  style: Style;
  /** The words of a subject start with a capital letter. */
  capitalised: boolean;
  /** Subjects of the repository's own. */
  examples: string[];
  /** The ticket that the branch is named after, such as ABC-12. */
  ticket: string | null;
  /** The committer as `Name <address>`, for a hook that asks for a sign-off. */
  signer: string;
}

export const USUAL_CONVENTION: Convention = {
  style: 'conventional',
  capitalised: false,
  examples: [],
  ticket: null,
  signer: '',
};

/** What a commit message says, apart from how it is worded. */
export interface CommitFacts {
  /** The task's id, or a word for a commit that is no task's. */
  id: string;
  title: string;
  /** Its Conventional Commit type. With null, the title decides. */
  type: string | null;
  /** The subject that the agent proposed. */
  proposed: string | null;
  /** The folder that most of the changes are in. */
  area: string | null;
  body: string[];
  /** The issue that it closes, such as `#12`. Every wording says so. */
  closes?: string | null;
  trailers: Record<string, string | number | null>;
}

export const PLACEHOLDERS = ['id', 'title', 'type', 'subject', 'body', 'run', 'iteration'] as const;
export const PLACEHOLDER = /(?<!\$)\{\{? *(\w+) *\}?\}/g;

const WIDTH = 72;
const SHORT_WIDTH = 50;
const PREFIXES: Record<Exclude<Style, 'plain'>, RegExp> = {
  conventional: /^(feat|fix|docs|test|refactor|perf|style|build|ci|chore|revert)(\([\w./ ,@-]{1,24}\))?!?: (?=\S)/,
  ticket: /^\[?[A-Z][A-Z0-9]+-\d+\]?:? /,
  area: /^[\w./, -]{1,30}: (?=\S)/,
  emoji: /^(:\w+:|\p{Extended_Pictographic}\ufe0f?) ?/u,
};
const TYPES: [string, RegExp][] = [
  ['fix', /^(fix|repair|correct|resolve|prevent|stop|guard|reject|handle)\b|\b(bug|crash|regression)\b/i],
  ['docs', /^document\b|\b(docs?|documentation|readme|changelog)\b/i],
  ['test', /^(test|cover)\b|^(add|write)\b.{0,30}\btests?\b|\bcoverage\b/i],
  ['refactor', /^(refactor|rename|extract|simplify|move|split|clean)\b/i],
  ['ci', /\b(ci|pipeline)\b/i],
  ['build', /^(set up|setup|scaffold|upgrade|bump)\b|\b(dependenc(y|ies)|toolchain)\b/i],
];
const EMOJI: Record<string, [string, string]> = {
  feat: ['✨', ':sparkles:'],
  fix: ['🐛', ':bug:'],
  docs: ['📝', ':memo:'],
  test: ['✅', ':white_check_mark:'],
  refactor: ['♻️', ':recycle:'],
};

export function styleOf(subject: string): Style {
  return (Object.entries(PREFIXES).find(([, prefix]) => prefix.test(subject))?.[0] as Style | undefined) ?? 'plain';
}

/** The subject that an agent proposed with a `Commit:` line. */
export function readSubject(message: string): string | null {
  const lines = [...message.matchAll(/^[ \t>*_-]*commit[*_]*:[*_ \t`]*(\S.*?)`?[ \t\r]*$/gim)];
  return oneLine(lines.at(-1)?.[1] ?? '') || null;
}

/** Words that a forge does not act on: they close no issue, mention nobody, and skip no CI. */
export function withoutEffects(text: string): string {
  return text
    .replace(/\b(clos\w*|fix\w*|resolv\w*)(:?\s+)(?=\S*(#|GH-|\/issues\/)\d)/gi, '$1$2issue ')
    .replace(/(?<!\w)@(?=\w)/g, '')
    .replace(/\[([^[\]]*\b(?:skip|no)\b[^[\]]*)\]/gi, '($1)');
}

function typeOf({ type, title }: CommitFacts): string {
  return (
    type ?? PREFIXES.conventional.exec(title)?.[1] ?? TYPES.find(([, pattern]) => pattern.test(title))?.[0] ?? 'feat'
  );
}

function cut(subject: string, width: number): string {
  if (subject.length <= width) return subject.replace(/\.$/, '');
  const words = subject.slice(0, width + 1).replace(/\s+\S*$/, '');
  const kept = words.length > width / 2 && words.length <= width ? words : subject.slice(0, width);
  return kept.replace(/[\s,;:.—–\ud800-\udbff-]+$/, '');
}

/** A subject of at most `width` characters. The agent's own is taken if it is in the repository's style. */
export function subjectOf(facts: CommitFacts, convention: Convention, width = WIDTH): string {
  const { style, capitalised, examples, ticket } = convention;
  const title = oneLine(facts.title);
  const ready = [facts.proposed, style === 'conventional' ? title : null].find((one) => one && styleOf(one) === style);
  // An agent cannot know the ticket, and would make one up.
  if (ready && style !== 'ticket') return cut(ready, width);
  const words = (title.replace(PREFIXES.conventional, '') || 'finish the task').replace(
    /^\p{L}(?=\p{Ll}*\b)/u,
    (letter) => (capitalised ? letter.toUpperCase() : letter.toLowerCase()),
  );
  const [example = ''] = examples;
  const prefixes: Record<Style, string> = {
    conventional: `${typeOf(facts)}: `,
    area: `${facts.area ?? 'all'}: `,
    ticket: ticket ? (PREFIXES.ticket.exec(example)?.[0] ?? 'A1-1 ').replace(/[A-Z][A-Z0-9]+-\d+/, ticket) : '',
    emoji: `${(EMOJI[typeOf(facts)] ?? ['🔧', ':wrench:'])[example.startsWith(':') ? 1 : 0]} `,
    plain: '',
  };
  return cut(prefixes[style] + words, width);
}

/** Breaks a paragraph into lines. None but the first can be taken for a trailer or a comment. */
function wrap(text: string): string {
  const lines = oneLine(text, 400).match(new RegExp(`\\S.{0,${WIDTH - 3}}(?= |$)|\\S{1,${WIDTH - 2}}`, 'gu')) ?? [];
  return lines.join('\n  ');
}

function trailersOf({ trailers }: CommitFacts): string {
  return Object.entries(trailers)
    .flatMap(([name, value]) => (value === null ? [] : [`Ralph-${name}: ${oneLine(String(value))}`]))
    .join('\n');
}

const paragraphs = (...parts: string[]): string => parts.filter(Boolean).join('\n\n');

/**
 * The ways to word one commit, best first. The same position is the same way for every commit, so a way that a hook
 * has accepted can be remembered by its position. With a template, only that is tried.
 */
export function wordingsOf(facts: CommitFacts, convention: Convention, template?: string): string[] {
  const body = facts.body.map(wrap).join('\n');
  const closes = facts.closes ? `Closes ${facts.closes}` : '';
  const trailers = paragraphs(closes, trailersOf(facts));
  const subject = subjectOf(facts, convention);
  if (template) {
    const { Run: run = '', Iteration: iteration = '' } = facts.trailers;
    const values: Record<string, unknown> = {
      id: facts.id,
      title: oneLine(facts.title),
      type: typeOf(facts),
      subject,
      body,
      run,
      iteration,
    };
    const filled = template
      .replaceAll('\\n', '\n')
      .replace(PLACEHOLDER, (_, name: string) => String(values[name.toLowerCase()] ?? ''))
      .trim();
    return [paragraphs(filled, trailers), paragraphs(filled, closes)];
  }
  const own = { ...facts, proposed: null };
  const inStyle = (style: Style, capitalised: boolean): string => subjectOf(own, { ...convention, style, capitalised });
  const short = subjectOf(own, convention, SHORT_WIDTH);
  const lower = inStyle('conventional', false).toLowerCase();
  const scope =
    convention.examples.map((one) => PREFIXES.conventional.exec(one)?.[2]).find(Boolean) ?? `(${facts.area ?? 'repo'})`;
  const whole = (first: string): string => paragraphs(first, body, trailers);
  return [
    whole(subject),
    whole(lower),
    paragraphs(short, trailers),
    whole(cut(lower.replace(/^(\w+)(\(.*?\))?/, `$1${scope}`), WIDTH)),
    `${whole(subject)}\nSigned-off-by: ${convention.signer}`,
    whole(inStyle('conventional', true)),
    whole(inStyle('plain', true)),
    whole(inStyle('ticket', true)),
    paragraphs(cut(`chore: finish ${facts.id.toLowerCase()}`, SHORT_WIDTH), trailers),
    paragraphs(short, closes),
  ];
}

/** The positions of the wordings in the order to try them: the remembered one, then each other one that differs. */
export function orderToTry(wordings: readonly string[], remembered: number): number[] {
  return distinct([wordings[remembered], ...wordings]).map((one) =>
    one === wordings[remembered] ? remembered : wordings.indexOf(one),
  );
}

/** The folder that most of these paths are in, without generic ones such as `src`. */
export function areaOf(paths: readonly string[]): string | null {
  const areas = paths.flatMap(
    (path) =>
      path
        .split('/')
        .slice(0, -1)
        .find(
          (name) =>
            /^\w[\w.-]{0,19}$/.test(name) && !/^(src|lib|packages|apps|crates|internal|pkg|cmd|tests?)$/.test(name),
        ) ?? [],
  );
  const counts = new Map<string, number>();
  for (const area of areas) counts.set(area, (counts.get(area) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
}
