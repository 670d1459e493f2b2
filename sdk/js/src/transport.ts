/** What the client needs of gRPC or a WebSocket. */

export class PvppError extends Error {
  override name = "PvppError";

  /** `code` is the name of a gRPC status, such as "UNAVAILABLE" or "UNAUTHENTICATED". */
  constructor(readonly code: string, message: string) {
    super(message);
  }
}

export interface Listener {
  response(bytes: Uint8Array): void;
  /** Called once, with no error if the call succeeded. */
  end(error?: PvppError): void;
}

export interface Call {
  send(request: Uint8Array<ArrayBuffer>): void;
  /** Says that no request follows. */
  finish(): void;
  cancel(): void;
}

export interface Transport {
  open(path: string, listener: Listener): Call;
  close(): void;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/i.test(host);
}

export function checkToken(token: string): string {
  if (!/^\s*[!-~]{1,1024}\s*$/.test(token)) {
    throw new PvppError("UNAUTHENTICATED", "A token is one word of ASCII letters, digits and signs.");
  }
  return token.trim();
}
