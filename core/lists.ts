/** At most `limit` rows of a long list, from shortly before the first one that is not done. */
export function aroundFirstOpen<T>(rows: readonly T[], stateOf: (row: T) => string, limit: number): T[] {
  const first = Math.max(0, Math.min(rows.findIndex((row) => stateOf(row) !== 'done') - 5, rows.length - limit));
  return rows.slice(first, first + limit);
}

export function distinct(commands: readonly (string | null | undefined)[]): string[] {
  return [...new Set(commands.filter((command): command is string => Boolean(command)))];
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return groups;
}
