export interface GraphNode {
  name: string;
  dependsOn: string[];
  /** The expected work, in tasks. */
  weight: number;
}

/** The nodes in waves: each needs only earlier waves. Nodes on or behind a cycle are left out. */
export function waves<T extends Omit<GraphNode, 'weight'>>(nodes: readonly T[]): T[][] {
  const waitingFor = new Map(nodes.map((node) => [node.name, new Set(node.dependsOn).size]));
  const dependents = dependentsOf(nodes);
  const result: T[][] = [];
  let wave = nodes.filter((node) => node.dependsOn.length === 0);
  while (wave.length > 0) {
    result.push(wave);
    wave = wave
      .flatMap((node) => dependents.get(node.name) ?? [])
      .filter(({ name }) => waitingFor.set(name, (waitingFor.get(name) ?? 0) - 1).get(name) === 0);
  }
  return result;
}

function dependentsOf<T extends Omit<GraphNode, 'weight'>>(nodes: readonly T[]): Map<string, T[]> {
  const dependents = new Map<string, T[]>(nodes.map((node) => [node.name, []]));
  for (const node of nodes) for (const name of new Set(node.dependsOn)) dependents.get(name)?.push(node);
  return dependents;
}

/** A cycle as a path that ends where it began, or null. Every dependency must be a node. */
export function findCycle(nodes: readonly Omit<GraphNode, 'weight'>[]): string[] | null {
  const ordered = new Set(waves(nodes).flat());
  const left = new Map(nodes.filter((node) => !ordered.has(node)).map((node) => [node.name, node]));
  const path: string[] = [];
  let name = left.keys().next().value;
  while (name !== undefined && !path.includes(name)) {
    path.push(name);
    name = left.get(name)?.dependsOn.find((dependency) => left.has(dependency));
  }
  return name === undefined ? null : [...path.slice(path.indexOf(name)), name];
}

/** Whether one node is another, or waits for it through any chain. */
export function reaches(dependencies: ReadonlyMap<string, readonly string[]>, from: string, to: string): boolean {
  const seen = new Set([from]);
  for (const name of seen) for (const next of dependencies.get(name) ?? []) seen.add(next);
  return seen.has(to);
}

/** For each node, the heaviest chain of work that starts with it. */
export function remainingPaths(nodes: readonly GraphNode[]): Map<string, { weight: number; next: string | null }> {
  const dependents = dependentsOf(nodes);
  const paths = new Map<string, { weight: number; next: string | null }>();
  for (const node of waves(nodes).flat().reverse()) {
    const [next] = heaviestFirst(dependents.get(node.name) ?? [], paths);
    const after = next ? (paths.get(next.name)?.weight ?? 0) : 0;
    paths.set(node.name, { weight: node.weight + after, next: next?.name ?? null });
  }
  return paths;
}

export function heaviestFirst<T extends { name: string }>(
  nodes: readonly T[],
  paths: ReadonlyMap<string, { weight: number }>,
): T[] {
  const weight = (node: T): number => paths.get(node.name)?.weight ?? 0;
  return [...nodes].sort((a, b) => weight(b) - weight(a));
}

export function criticalPath(nodes: readonly GraphNode[]): string[] {
  const paths = remainingPaths(nodes);
  const path: string[] = [];
  for (let name = heaviestFirst(nodes, paths)[0]?.name ?? null; name; name = paths.get(name)?.next ?? null) {
    path.push(name);
  }
  return path;
}

export function toMermaid(nodes: readonly GraphNode[]): string {
  const ids = new Map(nodes.map((node, index) => [node.name, `c${index}`]));
  const critical = criticalPath(nodes);
  const edges = nodes.flatMap((node) =>
    node.dependsOn.map((from) => {
      const heavy = critical.includes(from) && critical[critical.indexOf(from) + 1] === node.name;
      return `  ${ids.get(from)} ${heavy ? '==>' : '-->'} ${ids.get(node.name)}`;
    }),
  );
  return ['flowchart LR', ...nodes.map(({ name }) => `  ${ids.get(name)}["${name}"]`), ...edges].join('\n');
}
