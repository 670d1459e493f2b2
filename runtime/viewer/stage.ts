/** Draws the picture, and over it the hands, their pressure, and a surface's outline. */

import { BIN_KPA, bins, MAP_SIZE } from "pvpp";
import type { Hand, Point, Result } from "pvpp";

import { byId, listItem } from "./dom.js";
import type { Shown } from "./sources.js";

// Samples of the plasma colour map, as in pvpp-run's overlay. Bin 0 is clear.
export const BIN_COLOURS = ["#000000", "#4c02a1", "#7e03a8", "#aa2395", "#cc4778", "#e66c5c", "#f89540", "#fdc527", "#f0f921"];
const PIXELS = BIN_COLOURS.map((hex, bin) => {
  const channels = [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
  return new Uint32Array(Uint8Array.of(...channels, bin && 225).buffer)[0];
});
const BONES = [[0, 1, 2, 3, 4], [0, 5, 9, 13, 17, 0], ...[5, 9, 13, 17].map((k) => [k, k + 1, k + 2, k + 3])];
const LONG_SIDE = 1440;

interface Marks {
  corners?: Point[];
  target?: Point;
}

export class Stage {
  readonly canvas = byId<HTMLCanvasElement>("stage");
  private readonly pen = this.canvas.getContext("2d")!;
  private readonly map = new OffscreenCanvas(MAP_SIZE, MAP_SIZE);
  private picture?: ImageBitmap;
  private result?: Result;
  private outline: Point[] = [];
  private marks: Marks = {};
  /** Frame pixels for one of the screen's, so that lines and words keep their size. */
  private unit = 1;

  constructor() {
    for (const [bin, kpa] of [...BIN_KPA.entries()].slice(1)) {
      byId("scale").appendChild(listItem(String(kpa))).style.borderColor = BIN_COLOURS[bin];
    }
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  show({ result, picture, outline = [] }: Shown): void {
    if (picture) this.picture?.close();
    [this.result, this.picture, this.outline] = [result, picture ?? this.picture, outline];
    this.draw();
  }

  clear(): void {
    this.picture?.close();
    this.result = this.picture = undefined;
    this.draw();
  }

  /** Draws the corners that are being chosen, or the place to tap. */
  mark(marks: Marks): void {
    this.marks = marks;
    this.draw();
  }

  pointAtShare(x: number, y: number): Point {
    return { x: x * (this.result?.width ?? 0), y: y * (this.result?.height ?? 0) };
  }

  /** Gives where a click fell, in frame pixels. */
  pointAt({ clientX, clientY }: MouseEvent): Point {
    const { x, y, width, height } = this.canvas.getBoundingClientRect();
    return {
      x: (this.result?.width ?? 0) / 2 + (clientX - x - width / 2) * this.unit,
      y: (this.result?.height ?? 0) / 2 + (clientY - y - height / 2) * this.unit,
    };
  }

  private draw(): void {
    const { canvas, pen, result, picture } = this;
    pen.reset();
    if (!result || !picture || !canvas.clientWidth || !canvas.clientHeight) return;
    const scale = LONG_SIDE / Math.max(result.width, result.height);
    const [width, height] = [Math.ceil(result.width * scale), Math.ceil(result.height * scale)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.unit = Math.max(result.width / canvas.clientWidth, result.height / canvas.clientHeight);
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    Object.assign(pen, { lineJoin: "round", textAlign: "center", font: `600 ${12 * this.unit}px system-ui, sans-serif` });
    pen.drawImage(picture, 0, 0, result.width, result.height);
    result.hands.forEach((hand) => this.drawHand(hand));
    for (const touch of result.touches.filter(({ phase }) => phase !== "up")) this.ring(touch, 17, "#4ade80");
    result.hands.forEach((hand) => this.labelPeaks(hand));
    this.polygon(this.outline, result.alerts.includes("camera_moved") ? "#f87171" : "#38bdf8");
    const { corners = [], target } = this.marks;
    this.polygon(corners, "#fca636");
    corners.forEach((corner, index) => this.label(String(index + 1), corner.x, corner.y));
    if (target) [20, 26].forEach((radius) => this.ring(target, radius, "#fca636"));
  }

  private drawHand({ box, landmarks, pressureMap, peaks }: Hand): void {
    BONES.forEach((chain) => this.line(chain.map((joint) => landmarks[joint]), 1.5, "#ffffffb0"));
    landmarks.forEach((joint) => this.ring(joint, 1.5, "#fff"));
    if (box && pressureMap) {
      const pixels = new Uint32Array(bins(pressureMap)).map((bin) => PIXELS[bin]);
      this.map.getContext("2d")!.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), MAP_SIZE), 0, 0);
      this.pen.drawImage(this.map, box.x0, box.y0, box.x1 - box.x0, box.y1 - box.y0);
    }
    peaks.forEach((peak) => this.ring(peak, 1, "#000"));
  }

  /** Each amount goes beyond its fingertip, and further on while it would hide something. */
  private labelPeaks({ peaks, landmarks: [wrist] }: Hand): void {
    const taken: Point[] = [...peaks];
    const isTaken = ({ x, y }: Point) =>
      taken.some((other) => Math.abs(other.x - x) < 56 * this.unit && Math.abs(other.y - y) < 26 * this.unit);
    for (const peak of peaks) {
      const angle = Math.atan2(peak.y - wrist.y, peak.x - wrist.x);
      const place = { x: peak.x, y: peak.y };
      for (let step = 0; step < 100 && isTaken(place); step++) {
        place.x += 9 * this.unit * Math.cos(angle);
        place.y += 9 * this.unit * Math.sin(angle);
      }
      taken.push(place);
      this.label(peak.forceN === undefined ? `${peak.pressureKpa} kPa` : `${peak.forceN.toFixed(1)} N`, place.x, place.y);
    }
  }

  private polygon(corners: Point[], colour: string): void {
    this.line(corners.length === 4 ? [...corners, corners[0]] : corners, 2, colour);
  }

  private line(points: Point[], width: number, colour: string): void {
    this.pen.beginPath();
    points.forEach(({ x, y }) => this.pen.lineTo(x, y));
    Object.assign(this.pen, { lineWidth: width * this.unit, strokeStyle: colour }).stroke();
  }

  private ring({ x, y }: Point, radius: number, colour: string): void {
    this.pen.beginPath();
    this.pen.arc(x, y, radius * this.unit, 0, 2 * Math.PI);
    Object.assign(this.pen, { lineWidth: 2 * this.unit, strokeStyle: colour }).stroke();
  }

  private label(text: string, x: number, y: number): void {
    const { pen, unit } = this;
    const width = pen.measureText(text).width + 12 * unit;
    pen.beginPath();
    pen.roundRect(x - width / 2, y - 10 * unit, width, 20 * unit, 6 * unit);
    Object.assign(pen, { fillStyle: "#000b" }).fill();
    Object.assign(pen, { fillStyle: "#fff" }).fillText(text, x, y + 4 * unit);
  }
}
