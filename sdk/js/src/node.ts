/** The client over gRPC. */

import * as grpc from "@grpc/grpc-js";

import { Client, type ClientOptions } from "./client.js";
import { checkToken, isLoopback, PvppError, type Call, type Listener } from "./transport.js";

export * from "./common.js";

export interface ConnectOptions extends ClientOptions {
  /**
   * True trusts the public authorities, and a PEM file's bytes trust that certificate. It is on by
   * default if a token would leave this machine.
   */
  tls?: boolean | Uint8Array;
}

const CHANNEL = {
  "grpc.enable_http_proxy": 0, // Frames go to the address that was given.
  "grpc.use_local_subchannel_pool": 1,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 2000,
};

/** `address` is "host:port". The connection is made by the first call. */
export function connect(address = "127.0.0.1:50051", options: ConnectOptions = {}): Client {
  if (/^https?:\/\//.test(address)) {
    throw new PvppError("INVALID_ARGUMENT", `In Node, give gRPC's HOST:PORT, not ${address}.`);
  }
  const tls = options.tls ?? (Boolean(options.token) && !isLoopback(address.replace(/:\d+$/, "")));
  const credentials = tls
    ? grpc.credentials.createSsl(tls === true ? null : Buffer.from(tls))
    : grpc.credentials.createInsecure();
  const metadata = new grpc.Metadata();
  if (options.token) metadata.set("authorization", `Bearer ${checkToken(options.token)}`);
  const channel = new grpc.Client(address, credentials, CHANNEL);

  // On the wire, every kind of call is a stream in both directions.
  function open(path: string, listener: Listener): Call {
    const toBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const call = channel.makeBidiStreamRequest(path, toBuffer, (bytes) => bytes, metadata);
    call.on("data", listener.response);
    call.on("end", () => listener.end());
    call.on("error", ({ code, details }: grpc.ServiceError) => {
      const lost = code === grpc.status.CANCELLED || (code === grpc.status.INTERNAL && details.includes("RST_STREAM"));
      listener.end(new PvppError(lost ? "UNAVAILABLE" : grpc.status[code], `${address}: ${details}`));
    });
    return { send: (request) => call.write(request), finish: () => call.end(), cancel: () => call.cancel() };
  }

  return new Client({ open, close: () => channel.close() }, options);
}
