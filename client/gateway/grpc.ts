import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { messageOf } from '../../core/errors.ts';
import { HOST } from '../../system/ports.ts';
import { isToken, newToken } from '../../system/token.ts';
import { API_METHODS, asBytes, NO_SIZE_LIMIT, OwnersApi } from './api.ts';

const HEALTH_CHECK = '/grpc.health.v1.Health/Check';

export interface GrpcGateway {
  address: string;
  /** The value of the `authorization` header that every call needs. */
  token: string;
  close(): void;
}

/** Serves Temporal's API on loopback to whoever has the token, and passes each call on to `target` as the owner's. */
export async function serveGrpc(home: string, target: string): Promise<GrpcGateway> {
  const token = newToken();
  const api = new OwnersApi(home, target);
  const server = new grpc.Server(NO_SIZE_LIMIT);

  function register(path: string, answer: (request: Buffer, deadline: grpc.Deadline) => Promise<Buffer>): void {
    const handle: grpc.handleUnaryCall<Buffer, Buffer> = (call, reply) => {
      if (!isToken(String(call.metadata.get('authorization')[0]), token))
        return reply({ code: grpc.status.UNAUTHENTICATED, details: 'Use `ralph temporal`.' });
      answer(call.request, call.getDeadline()).then(
        (response) => reply(null, response),
        (error: Partial<grpc.ServiceError>) => {
          const { code = grpc.status.INVALID_ARGUMENT, details = messageOf(error), metadata } = error;
          reply({ code, details, metadata });
        },
      );
    };
    server.register(path, handle, asBytes, asBytes, 'unary');
  }

  register(HEALTH_CHECK, (request, deadline) => api.send(HEALTH_CHECK, request, deadline));
  for (const method of API_METHODS) {
    register(method.path, async (request, deadline) => {
      const response = await api.call(method, method.request.decode(request), deadline);
      return Buffer.from(method.response.encode(response).finish());
    });
  }
  const port = await promisify(server.bindAsync.bind(server))(`${HOST}:0`, grpc.ServerCredentials.createInsecure());
  const close = (): void => {
    server.forceShutdown();
    api.close();
  };
  return { address: `${HOST}:${port}`, token, close };
}
