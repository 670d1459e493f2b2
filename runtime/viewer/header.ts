/** Says what is running, and what is wrong with the view. */

import type { Info, Result } from "pvpp";

import { byId, listItem } from "./dom.js";

export class Header {
  private facts: string[] = [];
  private sensitivity = 0;
  private remedies: Record<string, string> = {};

  async describe(info: Info, sensitivity: number): Promise<void> {
    this.remedies = await fetch("remedies.json").then((response) => response.json(), () => this.remedies);
    this.facts = [`${info.weights} weights`, `${info.backend} ${info.precision}`, info.device];
    this.sensitivity = sensitivity;
    const notice = `${info.weightsNotice} ${info.forecasterNotice}`.trim();
    Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
    byId("use-server").hidden = !info.source;
    this.update();
  }

  /** Only a result knows whether a surface applies to what is shown. */
  update(result?: Result, isStill = false): void {
    const surface = result?.surfaceWidthMm ? [`${result.surfaceWidthMm} × ${result.surfaceHeightMm} mm`, `sensitivity ${this.sensitivity}`] : ["no surface"];
    const problems = result?.alerts.map((alert) => this.remedies[alert] ?? alert) ?? [];
    if (isStill && !result?.hands.length) problems.push("No hand was found in this picture. Show the whole hand, with its wrist.");
    fill(byId("running"), [...this.facts, ...(result ? surface : [])]);
    fill(byId("alerts"), problems);
  }
}

/** Leaves a list alone that hasn't changed, or a screen reader would read it out for each frame. */
function fill(list: HTMLElement, texts: string[]): void {
  if (list.textContent !== texts.join("")) list.replaceChildren(...texts.map(listItem));
}
