const WORD = /[\p{L}\p{N}_]+(?:[-./:@][\p{L}\p{N}_]+)*/gu;
const RUN = 3;

/**
 * A judge's text with the details of the scenarios removed: any three words in a row that a scenario has, a short
 * scenario text as a whole, and every value, name or quoted word in one. What a `known` text such as the spec
 * says too is no secret, and stays.
 */
export function withoutScenarioDetails(
  account: string,
  secrets: readonly string[],
  known: readonly string[] = [],
): string {
  const wordsOf = (text: string): string[] => (text.match(WORD) ?? []).map((word) => word.toLowerCase());
  const phrases = new Set<string>();
  for (const secret of secrets) {
    const words = wordsOf(secret);
    for (let index = 0; index <= Math.max(0, words.length - RUN); index++)
      phrases.add(words.slice(index, index + RUN).join(' '));
    const quoted = (secret.match(/"[^"]*"|`[^`]*`|(?<!\w)'[^']*'/g) ?? []).flatMap(wordsOf);
    const peculiar = (secret.match(WORD) ?? [])
      .filter((word) => /[\d_./:@-]|.\p{Lu}/u.test(word) || word.length > 12)
      .flatMap(wordsOf);
    for (const word of [...quoted, ...peculiar]) phrases.add(word);
  }
  const open = ` ${known.map((text) => wordsOf(text).join(' ')).join(' | ')} `;
  for (const phrase of phrases) if (open.includes(` ${phrase} `)) phrases.delete(phrase);
  const words = wordsOf(account);
  const hidden = new Set<number>();
  for (const start of words.keys()) {
    for (let length = 1; length <= RUN; length++) {
      const phrase = words.slice(start, start + length).join(' ');
      const isSecret =
        phrases.has(phrase) || (length === 1 && phrase.split(/[./:@]/).some((part) => phrases.has(part)));
      if (isSecret) for (let index = start; index < start + length; index++) hidden.add(index);
    }
  }
  let position = 0;
  const redacted = account.replace(WORD, (word) => (hidden.has(position++) ? '…' : word));
  return hidden.size >= words.length ? '' : redacted.replace(/…(?:[^\p{L}\p{N}]*…)+/gu, '…');
}
