import * as grpc from '@grpc/grpc-js';
import proto from '@temporalio/proto';
import type { Message, Method, Root, Type } from 'protobufjs';
import { asOwner, forOwner } from './translate.ts';

const SERVICES = ['temporal.api.workflowservice.v1.WorkflowService', 'temporal.api.operatorservice.v1.OperatorService'];

export const NO_SIZE_LIMIT = { 'grpc.max_receive_message_length': -1 };

export interface ApiMethod {
  /** Its gRPC path. */
  path: string;
  request: Type;
  response: Type;
  /** The options of its definition, among them its HTTP routes. */
  options: NonNullable<Method['parsedOptions']>;
}

/** Every method of Temporal's API. */
export const API_METHODS: ApiMethod[] = SERVICES.flatMap((name) => {
  const service = (proto as unknown as Root).lookupService(name);
  return service.methodsArray.map((method) => ({
    path: `/${name}/${method.name}`,
    request: service.lookupType(method.requestType),
    response: service.lookupType(method.responseType),
    options: method.parsedOptions ?? [],
  }));
});

export const asBytes = (bytes: Buffer): Buffer => bytes;

/** The embedded server's API, as its owner sees it. */
export class OwnersApi {
  private readonly client: grpc.Client;

  constructor(
    private readonly home: string,
    readonly address: string,
  ) {
    const options = { ...NO_SIZE_LIMIT, 'grpc.enable_http_proxy': 0 };
    this.client = new grpc.Client(address, grpc.credentials.createInsecure(), options);
  }

  async call(method: ApiMethod, request: Message, deadline: grpc.Deadline): Promise<Message> {
    const inJson = { bytes: String, longs: String };
    const sealed = await asOwner(this.home, method.request.toObject(request, inJson));
    const bytes = Buffer.from(method.request.encode(method.request.fromObject(sealed)).finish());
    const response = method.response.decode(await this.send(method.path, bytes, deadline));
    return method.response.fromObject(await forOwner(this.home, method.response.toObject(response, inJson)));
  }

  /** Passes a call on unread. */
  send(path: string, request: Buffer, deadline: grpc.Deadline): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      this.client.makeUnaryRequest(path, asBytes, asBytes, request, { deadline }, (error, response) =>
        response ? resolve(response) : reject(error),
      );
    });
  }

  close(): void {
    this.client.close();
  }
}
