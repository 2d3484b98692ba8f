import { type Command, parse, type Redirection, type SyntaxNode } from 'unbash';
import { invocationOf } from './invocation.ts';

// Works out the exit statuses that shell code can have, without running it.

/** How a piece of code may end: with a status, or by leaving the shell with one. */
type Ending = 'passes' | 'fails' | 'exits passing' | 'exits failing';
type Endings = ReadonlySet<Ending>;

interface Shell {
  /** `set -e` and `set -o pipefail`. */
  stopsAtError: boolean;
  hasPipefail: boolean;
  /** The status is being tested, as by `if` or `&&`, so `set -e` does not apply. */
  isTested: boolean;
  /** It has functions or traps, so that any command may end it. */
  isOpaque: boolean;
}

const PASSES: Endings = new Set(['passes']);
const EITHER: Endings = new Set(['passes', 'fails']);
const ANY: Endings = new Set(['passes', 'fails', 'exits passing', 'exits failing']);
const ALWAYS_PASSES = /^(true|:|echo|printf|pwd|sleep|date|export|unset|set|tee)$/;
/** These pass whatever they are fed. They fail only on a file that is missing. */
const FILTER = /^(cat|head|tail|sort|uniq|wc)$/;

/** Whether a command is green whatever the work is, as `make test || exit 0`, `npm test; true` and `pytest | tail` are. */
export function cannotFail(command: string): boolean {
  return command.trim() !== '' && !endingsOfCode(command).has('fails');
}

/** Whether `now` is `old` with `&& more` after it, which adds to a check and can take nothing from it. */
export function extendsCommand(old: string, now: string): boolean {
  const [before, after] = [parse(old), parse(now)];
  const last = after.commands.at(-1);
  if (!now.startsWith(old) || after.errors || after.commands.length !== before.commands.length) return false;
  if (last?.command.type !== 'AndOr' || last.background) return false;
  const { commands, operators } = last.command;
  const kept = commands.findIndex(({ end }) => end === before.commands.at(-1)?.command.end);
  return kept >= 0 && operators.slice(kept).every((operator) => operator === '&&');
}

function endingsOfCode(code: string): Endings {
  const script = parse(code);
  if (script.errors) return EITHER;
  return inSubshell(
    endingsOf(script, { stopsAtError: false, hasPipefail: false, isTested: false, isOpaque: false }, PASSES),
  );
}

const changed = (endings: Endings, change: (ending: Ending) => Iterable<Ending>): Endings =>
  new Set([...endings].flatMap((ending) => [...change(ending)]));

const inSubshell = (endings: Endings): Endings =>
  changed(endings, (ending) => [ending === 'passes' || ending === 'exits passing' ? 'passes' : 'fails']);

/** `previous` is how the command before it may have ended, for a bare `exit`. */
function endingsOf(node: SyntaxNode, shell: Shell, previous: Endings): Endings {
  const stopping = (endings: Endings): Endings =>
    changed(endings, (ending) => [
      ending === 'fails' && shell.stopsAtError && !shell.isTested ? 'exits failing' : ending,
    ]);
  const tested = (one: SyntaxNode, before: Endings): Endings => {
    const { isTested } = shell;
    shell.isTested = true;
    const endings = endingsOf(one, shell, before);
    shell.isTested = isTested;
    return endings;
  };
  switch (node.type) {
    case 'Script':
    case 'CompoundList':
      return node.commands.reduce((soFar, next) => {
        const endings = endingsOf(next, shell, soFar);
        return changed(soFar, (ending) => (ending.startsWith('exits') ? [ending] : endings));
      }, previous);
    case 'Statement':
      return node.background ? PASSES : endingsOf(node.command, shell, previous);
    case 'AndOr':
      return node.commands.reduce((soFar, next, index) => {
        const runsAfter = node.operators[index - 1] === '||' ? 'fails' : 'passes';
        const before: Endings = index === 0 ? previous : new Set([runsAfter]);
        const endings = index < node.operators.length ? tested(next, before) : endingsOf(next, shell, before);
        return changed(soFar, (ending) => (ending === runsAfter ? endings : [ending]));
      }, PASSES);
    case 'Pipeline': {
      const deciding = shell.hasPipefail ? node.commands : node.commands.slice(-1);
      const endings = new Set(deciding.flatMap((one) => [...inSubshell(endingsOf(one, { ...shell }, previous))]));
      const isNegated = node.prefixes.filter(({ type }) => type === 'Negation').length % 2 === 1;
      return isNegated ? changed(endings, (ending) => [ending === 'passes' ? 'fails' : 'passes']) : stopping(endings);
    }
    case 'If': {
      const branches = [node, ...node.elif].map(({ clause, then }) => ({
        condition: tested(clause, EITHER),
        body: endingsOf(then, shell, PASSES),
      }));
      return branches.reduceRight(
        (otherwise, { condition, body }) =>
          changed(condition, (ending) => (ending === 'passes' ? body : ending === 'fails' ? otherwise : [ending])),
        node.else ? endingsOf(node.else, shell, EITHER) : PASSES,
      );
    }
    case 'For':
      return new Set([...PASSES, ...endingsOf(node.body, shell, EITHER)]);
    case 'Subshell':
      return stopping(inSubshell(endingsOf(node.body, { ...shell }, previous)));
    case 'BraceGroup':
      return endingsOf(node.body, shell, previous);
    case 'Redirected':
      return endingsOf(node.command, shell, previous);
    case 'Command':
      return stopping(endingsOfCommand(node, shell, previous));
    case 'TestCommand':
    case 'ArithmeticCommand':
      return stopping(EITHER);
    case 'Function':
      shell.isOpaque = true;
      return PASSES;
    default:
      return ANY;
  }
}

function endingsOfCommand({ name, args, redirects }: Command, shell: Shell, previous: Endings): Endings {
  const program = name?.value.replace(/^(\/usr)?\/bin\//, '') ?? '';
  const given = args.map((word) => (word.type === 'Word' ? word.value : word.text));
  shell.isOpaque ||= /^(trap|source|\.|eval)$/.test(program);
  if (shell.isOpaque || (program === 'exec' && given.length > 0)) return ANY;
  if (program === 'set') {
    const errexit = given.findLast((word, index) => /^[-+]\w*e/.test(word) || given[index + 1] === 'errexit');
    if (errexit) shell.stopsAtError = errexit.startsWith('-');
    shell.hasPipefail ||= given.includes('pipefail');
  }
  if (program === 'exit') {
    const status = given[0] === undefined || given[0] === '$?' ? previous : given[0] === '0' ? PASSES : EITHER;
    return changed(inSubshell(status), (ending) => [ending === 'passes' ? 'exits passing' : 'exits failing']);
  }
  if (program === 'false') return new Set(['fails']);
  if (redirects.some(needsFile)) return EITHER;
  if (ALWAYS_PASSES.test(program)) return PASSES;
  if (FILTER.test(program) && given.every((word) => /^(-[^cC]*|\+?\d+)$/.test(word))) return PASSES;
  const invocation = invocationOf([program, ...given]);
  return invocation.kind === 'shell' ? endingsOfCode(invocation.code) : EITHER;
}

/** A redirection fails if the file that it reads is missing, or the folder that it writes into. */
function needsFile(redirect: Redirection): boolean {
  if (redirect.type !== 'Redirect') return false;
  return redirect.operator === '<' || /^(?!\/(dev|tmp)\/|\.\/[^/]*$).*\//.test(redirect.target?.value ?? '');
}
