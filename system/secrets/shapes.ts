// Tells a real secret from a placeholder or an ordinary value, by its text alone.

/** A variable or a slot in a template: `${X}`, `$X`, `{{x}}`, `{x}`, `#{x}`, `<x>`, `[x]`, `%s` or `%X%`. */
const TEMPLATE = /[$#]\{|\$\(|\{\{|%\(|^\$[A-Za-z_]+$|^\$[A-Z_\d]+$|^%\w+%$|^%\w$|^\{.*\}$|^<.*>$|^\[.*\]$/;
/** Long enough that a random key has none of these by chance. */
const FILLER =
  /example|placeholder|redacted|change[-_ ]?(?:me|this)|replace[-_ ]?(?:me|with)|x{8}|0{12}|\*{3}|\.{3}|…/i;
const FILLER_WORD = /(?:^|[^a-z])(?:x{3,7}|insert|todo|dummy|fake)(?:[^a-z]|$)|(?:^|[^a-z])your/i;
/** What everybody uses on their own machine, such as `postgres`, `test-password` or `secret123`. */
const USUAL_WORD =
  'passw(?:or)?d|pass|pwd?|secret|token|key|api|jwt|user(?:name)?|admin|root|guest|test(?:ing)?|dev(?:elopment)?|prod(?:uction)?|local(?:host)?|default|my|db|foo|bar|postgres(?:ql)?|mysql|mariadb|mongo|redis|minio|undefined|disabled';
const USUAL = new RegExp(`^(?:(?:${USUAL_WORD})[-_]?){1,3}(?:1|1234?)?$|^1234\\d{0,6}$`, 'i');

export function isPlaceholder(value: string): boolean {
  return (
    TEMPLATE.test(value) || FILLER.test(value) || USUAL.test(value) || (FILLER_WORD.test(value) && !looksRandom(value))
  );
}

/** Whether the text changes between digits, small letters and capitals far more often than words and names do. */
export function looksRandom(text: string): boolean {
  const pieces = text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const changes = pieces.length - (text.match(/[A-Za-z\d]+/g) ?? []).length;
  const length = pieces.join('').length;
  return length >= 12 && changes >= 4 && length <= 3 * pieces.length;
}

/** Whether text in the place of a key could be one. A name such as `npm_config_cache` or `vcr_recordNewEpisodes` cannot. */
export function couldBeKey(text: string): boolean {
  const isWords = (run: string): boolean => /^[A-Za-z][a-z]{1,14}(?:[A-Z][a-z]{1,14})+\d{0,3}$/.test(run);
  return (
    !isPlaceholder(text) && (looksRandom(text) || (text.match(/[A-Za-z\d]{16,}/g) ?? []).some((run) => !isWords(run)))
  );
}

export const SHORTEST_SECRET = 6;

/** Whether a password is unlikely to stand in other text by chance, as a short word or number would. */
export function isDistinctive(password: string): boolean {
  const shortest = /^[A-Z]?[a-z]+$/.test(password) ? 9 : /^[\d.,_ ]+$/.test(password) ? 12 : SHORTEST_SECRET;
  return password.length >= shortest && !isPlaceholder(password);
}
