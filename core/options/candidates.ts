export const MOST_CANDIDATES = 8;

/** One of the attempts that run side by side. Null stands for the run's own agent or model. */
export interface CandidateChoice {
  agent: string | null;
  model: string | null;
}

/** Reads the value of `--candidates`: a number, or a list such as `claude:opus,codex`. */
export function candidatesIn(value = '1'): CandidateChoice[] {
  if (/^\d{1,3}$/.test(value)) return Array.from({ length: Number(value) }, () => ({ agent: null, model: null }));
  return value.split(',').map((one) => {
    const [agent, ...model] = one.trim().split(':');
    return { agent: agent || null, model: model.join(':') || null };
  });
}
