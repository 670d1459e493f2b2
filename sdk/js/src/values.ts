/** Turns what the server sends into what programs draw with. */

import type { Info, PressureMap, Result, Touch } from "./messages.js";

/** A hand's map is a square of this side, stretched over its box. */
export const MAP_SIZE = 448;
/** The pressure that each bin stands for. */
export const BIN_KPA = [0, 0.75, 1.5, 3, 6, 12, 24, 48, 80];

/** Unpacks a map into its bins, row after row. Give a surface image its width × height. */
export function bins(map: PressureMap, size = MAP_SIZE * MAP_SIZE): Uint8Array {
  const unpacked = new Uint8Array(size);
  map.runLengths.reduce((start, length, run) => (unpacked.fill(map.runBins[run], start, start + length), start + length), 0);
  return unpacked;
}

/** Gives a touch's place from 0 to 1: across the surface if there is one, and else across the frame. */
export function place(touch: Touch, result: Result, info: Info): { x: number; y: number } {
  return touch.xMm !== undefined && touch.yMm !== undefined && info.surfaceWidthMm && info.surfaceHeightMm
    ? { x: touch.xMm / info.surfaceWidthMm, y: touch.yMm / info.surfaceHeightMm }
    : { x: touch.x / result.width, y: touch.y / result.height };
}
