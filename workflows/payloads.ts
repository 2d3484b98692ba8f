import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';

/**
 * A signal whose payload cannot be decoded would otherwise fail every workflow task from then on. It counts as having
 * none.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      return undefined as T;
    }
  },
};
