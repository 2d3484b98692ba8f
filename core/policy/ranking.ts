// Which of several attempts at a task is reviewed first, and which not at all.

/** What is known of one attempt without a review. */
export interface Contender {
  number: number;
  /** Why it is out already. Null if it has passed the checks. */
  fault: string | null;
  isFinished: boolean;
  /** The others whose tests it fails, each with such a test. */
  fails: { number: number; test: string }[];
  /** How much it has bettered the metric. 0 without one. */
  gain: number;
  hasChanges: boolean;
  appeals: number;
  hasTests: boolean;
  /** Lines that it changes outside the tests. */
  size: number;
}

export interface Place {
  number: number;
  standing: string;
  isInRunning: boolean;
}

/** By weight. Lower is better, and the words say why one comes before the next. */
const MERITS: [cost: (one: Contender) => number, why: string][] = [
  [(one) => Number(!one.isFinished), 'its agent finished'],
  [(one) => one.fails.length, "it passes more of the others' tests"],
  [(one) => -one.gain, 'its metric is better'],
  [(one) => Number(!one.hasChanges), 'it changes something'],
  [(one) => one.appeals, 'it changes fewer tests or settings that it is judged by'],
  [(one) => Number(!one.hasTests), 'it adds a test'],
  [(one) => one.size, 'its change is smaller'],
  [(one) => one.number, 'they are level, and it is named first'],
];

/** The best comes first, also if none is in the running. */
export function rank(contenders: readonly Contender[]): Place[] {
  const green = contenders.filter(({ fault }) => fault === null);
  // Two that fail each other's tests only disagree.
  const defeatOf = (one: Contender): Contender['fails'][number] | undefined =>
    one.fails.find(
      ({ number }) =>
        !green.some((other) => other.number === number && other.fails.some((its) => its.number === one.number)),
    );
  const unbeaten = green.filter((one) => !defeatOf(one));
  const running = new Set(unbeaten.length > 0 ? unbeaten : green);
  const meritOver = (a: Contender, b: Contender): (typeof MERITS)[number] | undefined =>
    MERITS.find(([cost]) => cost(a) !== cost(b));
  const sorted = contenders.toSorted((a, b) => {
    const [cost = () => 0] = meritOver(a, b) ?? [];
    return (
      Number(running.has(b)) - Number(running.has(a)) ||
      Number(a.fault !== null) - Number(b.fault !== null) ||
      cost(a) - cost(b)
    );
  });
  return sorted.map((one, index): Place => {
    const { number, fault } = one;
    const defeat = defeatOf(one);
    if (!running.has(one))
      return {
        number,
        isInRunning: false,
        standing: fault ?? `it fails a test of candidate ${defeat?.number}: ${defeat?.test}`,
      };
    const next = sorted[index + 1];
    const ahead =
      next && running.has(next) ? `, and is ahead of candidate ${next.number} since ${meritOver(one, next)?.[1]}` : '';
    const alone = running.size === 1 ? ', and no other is left' : '';
    return { number, isInRunning: true, standing: `it passes the checks${ahead}${alone}` };
  });
}
