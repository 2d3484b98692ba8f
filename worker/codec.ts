import type { DataConverter, Payload, SerializationContext } from '@temporalio/common';
import { base64, type JsonPayload, keyOf, seal, unseal } from './seal.ts';

/** Says whether a workflow is private. */
export type PrivacyRule = (workflowId: string) => boolean;

const NOTHING: JsonPayload = { metadata: { encoding: base64('binary/null') } };

/**
 * For a private workflow it encrypts all that goes out, and lets in only what was encrypted with the key. For any other
 * it does nothing at all: a workflow that opened payloads and wrote plain ones would read them out to anyone.
 */
export function dataConverterFor(home: string, isPrivate: PrivacyRule): DataConverter {
  let key: Promise<Buffer> | undefined;
  const each =
    (change: (key: Buffer, payload: JsonPayload) => JsonPayload | null) =>
    async (payloads: Payload[], context?: SerializationContext): Promise<Payload[]> => {
      if (!isPrivate((context && 'workflowId' in context && context.workflowId) || '')) return payloads;
      key ??= keyOf(home);
      const known = await key;
      return payloads.map((payload) => fromJson(change(known, toJson(payload)) ?? NOTHING));
    };
  return { payloadCodecs: [{ encode: each(seal), decode: each(unseal) }] };
}

function toJson({ metadata, data }: Payload): JsonPayload {
  const text = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');
  return { metadata: mapValues(metadata ?? {}, text), data: text(data ?? new Uint8Array()) };
}

function fromJson({ metadata, data = '' }: JsonPayload): Payload {
  const bytes = (text: string): Buffer => Buffer.from(text, 'base64');
  return { metadata: mapValues(metadata, bytes), data: bytes(data) };
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}
