/** The figures beside the picture: rate, latency, and each finger's contact and force over time. */

import type { Hand, Result, Side } from "pvpp";

import { byId, fromTemplate } from "./dom.js";
import { SolidHand } from "./solid-hand.js";
import type { Shown } from "./sources.js";

const FINGERS = ["thumb", "index", "middle", "ring", "pinky"] as const;
const HISTORY_MS = 6000;
const RATE_MS = 1000;

interface Moment {
  at: number;
  /** For each finger: newtons with a surface, and else kPa. */
  amounts: number[];
}

class HandCard {
  private readonly card = byId("hands").appendChild(fromTemplate("hand"));
  private readonly rows = [...FINGERS, "high force"].map((name) => {
    const row = this.card.querySelector(".fingers")!.appendChild(fromTemplate("finger"));
    row.querySelector("span")!.textContent = name;
    return row;
  });
  private readonly solid: SolidHand;
  private history: Moment[] = [];
  private unit = "kPa";

  /** `rank` counts the hands of one side from 0, since two people can each bring their right. */
  constructor(readonly side: Side, readonly rank: number) {
    this.card.id = rank ? `${side}-${rank + 1}` : side;
    this.card.querySelector("h2")!.textContent = rank ? `Another ${side} hand` : side === "left" ? "Left hand" : "Right hand";
    this.solid = new SolidHand(this.card.querySelector("figure canvas")!, side);
    this.update(undefined, 0);
  }

  update(hand: Hand | undefined, now: number): void {
    const unit = hand?.peaks.length ? (hand.peaks[0].forceN === undefined ? "kPa" : "N") : this.unit;
    const peaks = FINGERS.map((finger) => hand?.peaks.find((peak) => peak.finger === finger));
    const amounts = peaks.map((peak) => peak?.forceN ?? peak?.pressureKpa ?? 0);
    this.history = [...this.history.filter(({ at }) => at > now - HISTORY_MS && unit === this.unit), { at: now, amounts }];
    this.unit = unit;
    const top = Math.max(unit === "N" ? 5 : 24, ...this.history.map((moment) => Math.max(...moment.amounts)));
    const chances = [...FINGERS, "highForce" as const].map((label) => hand?.contact?.[label] ?? 0);
    this.card.classList.toggle("away", !hand);
    this.card.hidden = !hand && this.rank > 0;
    this.solid.show(hand?.parts);
    this.rows.forEach((row, index) => {
      row.classList.toggle("down", Boolean(peaks[index]));
      row.querySelector("meter")!.value = chances[index];
      row.querySelector("output")!.value = peaks[index] ? `${amounts[index].toFixed(unit === "N" ? 1 : 0)} ${unit}` : "";
      if (index < FINGERS.length) this.plot(row.querySelector("canvas")!, index, top, now);
    });
  }

  clear(): void {
    this.history = [];
    this.update(undefined, 0);
  }

  private plot(canvas: HTMLCanvasElement, finger: number, top: number, now: number): void {
    const [pen, { width, height }] = [canvas.getContext("2d")!, canvas];
    const across = (at: number) => width * (1 - (now - at) / HISTORY_MS);
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { fillStyle: "#2a2f3d" }).fillRect(0, height - 3, width, 2);
    pen.beginPath();
    this.history.forEach(({ at, amounts }) => pen.lineTo(across(at), height - 2 - ((height - 4) * amounts[finger]) / top));
    Object.assign(pen, { strokeStyle: "#fca636", lineWidth: 2.5, lineJoin: "round" }).stroke();
    pen.lineTo(width, height);
    pen.lineTo(across(this.history[0].at), height);
    Object.assign(pen, { fillStyle: "#fca63640" }).fill();
  }
}

export class Readings {
  private readonly cards = [new HandCard("left", 0), new HandCard("right", 0)];
  private recent: { at: number; ms: number }[] = [];

  /** A still has no touches, which take time, so its pressing fingers are counted. */
  update({ result, latency }: Shown, isStill: boolean): void {
    const now = performance.now();
    this.showHands(result, now);
    const counted = isStill ? result.hands.flatMap(({ peaks }) => peaks) : result.touches.filter(({ phase }) => phase !== "up");
    byId("touches").textContent = String(counted.length);
    byId("touches-of").textContent = isStill ? "pressing" : "touches";
    if (!latency) return;
    this.recent = [...this.recent.filter(({ at }) => at > now - RATE_MS), { at: now, ms: latency.ms }];
    const count = this.recent.length;
    byId("fps").textContent = count > 1 ? ((1000 * (count - 1)) / (now - this.recent[0].at)).toFixed(0) : "–";
    byId("latency").textContent = `${(this.recent.reduce((sum, { ms }) => sum + ms, 0) / count).toFixed(0)} ms`;
    byId("latency-of").textContent = latency.of;
  }

  /** Says that nothing is being measured. */
  clear(): void {
    this.recent = [];
    this.cards.forEach((card) => card.clear());
    byId("touches").textContent = "0";
    byId("fps").textContent = byId("latency").textContent = "–";
  }

  private showHands({ hands }: Result, now: number): void {
    const on = (side: Side) => hands.filter((hand) => hand.side === side);
    for (const { side } of hands) {
      const count = this.cards.filter((card) => card.side === side).length;
      if (count < on(side).length) this.cards.push(new HandCard(side, count));
    }
    for (const card of this.cards) card.update(on(card.side)[card.rank], now);
  }
}
