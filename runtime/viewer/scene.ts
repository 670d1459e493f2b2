/** What the steps of the setup need from the rest of the page. */

import type { Client } from "pvpp";

export interface Scene {
  server: Client;
  /** What is on the stage: the server's camera, a frame that the page sent, or nothing. */
  shown?: "server" | Uint8Array;
  /** Whether the server's surface is meant for the camera that took it. */
  isTheServers: boolean;
  /** Has the server measure on a surface, and says what became of it. */
  use(surfaceFile: string): Promise<string>;
}

export function frameOf({ shown }: Scene): { encoded: Uint8Array } | undefined {
  return shown instanceof Uint8Array ? { encoded: shown } : undefined;
}
