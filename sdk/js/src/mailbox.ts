/** Holds what has arrived for a reader, who may be slow. */

import type { Result } from "./messages.js";
import { PvppError } from "./transport.js";

const MAX_WAITING = 1024;

export class Mailbox<Item> {
  private waiting: Item[] = [];
  private ending?: { error?: unknown };
  private wake = () => {};

  /** With `merge`, the last item that waits is offered to it, and is dropped if it returns true. */
  put(item: Item, merge?: (older: Item) => boolean): void {
    if (this.ending) return;
    if (this.waiting.length && merge?.(this.waiting.at(-1)!)) this.waiting.pop();
    if (this.waiting.push(item) >= MAX_WAITING) {
      this.end(new PvppError("RESOURCE_EXHAUSTED", `${MAX_WAITING} results with touches went unread.`));
    }
    this.wake();
  }

  end(error?: unknown): void {
    this.ending ??= { error };
    this.wake();
  }

  /** Waits for `work`, but throws the mailbox's error if it ends first. */
  unlessEnded<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      (this.wake = () => void (this.ending && reject(this.ending.error)))();
    });
  }

  /** Gives the next item, or undefined at the end. Throws the error that it ended with, if any. */
  async take(): Promise<Item | undefined> {
    while (!this.waiting.length && !this.ending) await new Promise<void>((wake) => (this.wake = wake));
    if (!this.waiting.length && this.ending?.error) throw this.ending.error;
    return this.waiting.shift();
  }
}

/** A result that only moves touches gives way to a newer one, which counts it as dropped. */
export function supersedes(newer: Result, older: Result): boolean {
  if (older.touches.some((touch) => touch.phase !== "move")) return false;
  newer.droppedFrames += older.droppedFrames + 1;
  return true;
}

/** Gives the result that lifts what `last` leaves open, if it leaves anything. */
export function finalUps(last: Result | undefined): Result[] {
  const open = last?.touches.filter((touch) => touch.phase !== "up") ?? [];
  if (!last || !open.length) return [];
  const { frameNumber, captureTimeNs, width, height, surfaceWidthMm, surfaceHeightMm } = last;
  const frame = { frameNumber, captureTimeNs, width, height, surfaceWidthMm, surfaceHeightMm };
  const touches = open.map((touch) => ({ ...touch, phase: "up" as const }));
  return [{ ...frame, hands: [], hints: [], alerts: [], touches, droppedFrames: 0, endOfStream: true }];
}
