import { type Convention, STYLES, type Style, styleOf } from '../../core/tasks/commit-message.ts';
import { orNull } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import type { Folder } from './folder.ts';
import { dependenciesOf } from './node.ts';

const COMMITS_READ = 40;
/** Fewer commits than this show no habit. */
const LEAST_COMMITS = 3;
const TELLING_LENGTH = 50;

/** How the repository words its commits: as its linter demands, or else as most of its people's latest commits do. */
export async function conventionOf(repo: Repo, root: Folder): Promise<Convention> {
  const log = ['log', '-n', String(COMMITS_READ), '--no-merges', '--invert-grep', '--grep=^Ralph-Run: ', '--format=%s'];
  const [logged, identity] =
    repo.info.kind === 'shadow'
      ? []
      : await Promise.all([orNull(repo.git(log)), orNull(repo.git(['var', 'GIT_COMMITTER_IDENT']))]);
  const subjects = (logged ?? '').split('\n').filter(Boolean);
  const isLinted =
    root.has(/^(\.commitlintrc|commitlint\.config\.)/) ||
    dependenciesOf(root).includes('@commitlint/config-conventional') ||
    /commitizen|conventional-pre-commit/.test(root.text('.pre-commit-config.yaml'));
  const inStyle = (style: Style): string[] => subjects.filter((subject) => styleOf(subject) === style);
  const [commonest = 'conventional'] = STYLES.toSorted((a, b) => inStyle(b).length - inStyle(a).length);
  const style = isLinted || subjects.length < LEAST_COMMITS ? 'conventional' : commonest;
  const examples = inStyle(style);
  const capitals = examples.filter((subject) => /^(\S+: |\[\S+\] |[A-Z]+-\d+ |\P{L}*)\p{Lu}\p{Ll}/u.test(subject));
  return {
    style,
    capitalised: !isLinted && subjects.length >= LEAST_COMMITS && capitals.length > examples.length / 2,
    // The latest subjects may be such as "wip". The longer ones show the style.
    examples: examples
      .toSorted((a, b) => Math.abs(a.length - TELLING_LENGTH) - Math.abs(b.length - TELLING_LENGTH))
      .slice(0, 3)
      .map((subject) => subject.slice(0, 100)),
    ticket: /(?<![A-Za-z])[A-Z][A-Z0-9]+-\d+/.exec((await repo.head()).ref ?? '')?.[0] ?? null,
    signer: identity?.replace(/>[^>]*$/, '>') ?? '',
  };
}
