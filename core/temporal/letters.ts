// Temporal's server has no login, so anyone can send a private run a copy of a payload that they cannot read. Whatever
// such a run acts on therefore travels in a letter, which is good at one address and for one use.

export interface Letter<Body = unknown> {
  /** Counts once. A message has its own, and an execution's activities share the one of its input. */
  ticket: string;
  to: string;
  body: Body;
}

/** The places that a letter can be meant for. */
export const ADDRESS = {
  start: (type: string, workflowId: string): string => `start ${type} ${workflowId}`,
  message: (name: string, workflowId: string): string => `message ${name} ${workflowId}`,
  activity: (type: string, activityId: string): string => `activity ${type} ${activityId}`,
  answer: (activityId: string): string => `answer ${activityId}`,
  /** The first execution's id stands for all that continue it. */
  result: (firstRunId: string): string => `result ${firstRunId}`,
};

export function isLetter(value: unknown): value is Letter {
  const { ticket, to } = Object(value) as Partial<Letter>;
  return typeof ticket === 'string' && typeof to === 'string';
}

/** The value, if it is a letter to this address. */
export function letterTo<Body = unknown>(to: string, value: unknown): Letter<Body> | null {
  return isLetter(value) && value.to === to ? (value as Letter<Body>) : null;
}

export const NOT_FROM_OWNER = 'the run is private, and this did not come from its owner';
