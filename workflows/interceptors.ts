import {
  ActivityFailure,
  ApplicationFailure,
  uuid4,
  type WorkflowInboundCallsInterceptor,
  type WorkflowInterceptors,
  type WorkflowOutboundCallsInterceptor,
  workflowInfo,
} from '@temporalio/workflow';
import { ADDRESS, type Letter, letterTo, NOT_FROM_OWNER } from '../core/temporal/letters.ts';

// A workflow whose input came in a letter is private. It then sends everything in letters, and takes nothing else.

/** The ticket of this execution's input. Each execution has its own copy of this module. */
let ticket: string | null = null;

export function isPrivate(): boolean {
  return ticket !== null;
}

const newLetter = (to: string, body: unknown): Letter => ({ ticket: uuid4(), to, body });

function bodyOf(letter: Letter | null): unknown {
  if (letter) return letter.body;
  throw ApplicationFailure.nonRetryable(`An answer was refused: ${NOT_FROM_OWNER}.`);
}

const inbound: WorkflowInboundCallsInterceptor = {
  execute(input, next) {
    const { workflowType, workflowId, firstExecutionRunId } = workflowInfo();
    const start = letterTo(ADDRESS.start(workflowType, workflowId), input.args[0]);
    if (!start) return next(input);
    ticket = start.ticket;
    return next({ ...input, args: [start.body] }).then((body) => newLetter(ADDRESS.result(firstExecutionRunId), body));
  },
};

const outbound: WorkflowOutboundCallsInterceptor = {
  scheduleActivity(input, next) {
    if (ticket === null) return next(input);
    const id = String(input.seq);
    const answerIn = (value: unknown): Letter | null => {
      const letter = letterTo(ADDRESS.answer(id), value);
      return letter?.ticket === ticket ? letter : null;
    };
    const order: Letter = { ticket, to: ADDRESS.activity(input.activityType, id), body: input.args };
    return next({ ...input, args: [order] }).then(
      (value) => bodyOf(answerIn(value)),
      (error: unknown) => {
        // Temporal leaves a failure's message readable, so the cause travels in its details.
        const cause = error instanceof ActivityFailure && error.cause instanceof ApplicationFailure && error.cause;
        const told = cause && answerIn(cause.details?.[0]);
        throw told ? ApplicationFailure.nonRetryable(String(told.body)) : error;
      },
    );
  },

  startChildWorkflowExecution(input, next) {
    if (ticket === null) return next(input);
    const { workflowType, options } = input;
    const args = [newLetter(ADDRESS.start(workflowType, options.workflowId), options.args[0])];
    return next({ ...input, options: { ...options, args } }).then(([started, ended]) => {
      const result = ended.then(async (value) => bodyOf(letterTo(ADDRESS.result(await started), value)));
      // Nobody waits for the result of a child that could not start.
      result.catch(() => undefined);
      return [started, result];
    });
  },

  signalWorkflow(input, next) {
    if (ticket === null) return next(input);
    const { target, signalName, args } = input;
    const workflowId = target.type === 'child' ? target.childWorkflowId : target.workflowExecution.workflowId;
    return next({ ...input, args: [newLetter(ADDRESS.message(signalName, workflowId ?? ''), args[0])] });
  },

  continueAsNew(input, next) {
    if (ticket === null) return next(input);
    const address = ADDRESS.start(input.options.workflowType, workflowInfo().workflowId);
    return next({ ...input, args: [newLetter(address, input.args[0])] });
  },
};

export const interceptors = (): WorkflowInterceptors => ({ inbound: [inbound], outbound: [outbound] });
