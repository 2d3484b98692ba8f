// A stored run knows by keys what was skipped, chosen, parked or is in hand, so a key must not change between releases.
// This pattern decides keys, and nothing else.

const LEFT_OUT_OF_KEY =
  /[\s(|;,—–-]+[*_]{0,2}(?:validation|files\/areas|depends on)[*_]{0,2}:[*_]{0,2} ?(?:(?:`[^`]+`(?:, )?)+|[^)|;`]+)\)?/gi;

/** The part of a title from which the key of a task without an id is made. */
export function keyTextOf(title: string): string {
  return title.length > 2000 ? title : title.replace(LEFT_OUT_OF_KEY, '');
}
