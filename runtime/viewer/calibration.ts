/** Walks a user from a board, or four corners, to a surface that the server uses. */

import { ViewerService } from "pvpp";
import type { Point } from "pvpp";

import { byId, fromTemplate, messageOf } from "./dom.js";
import { frameOf, type Scene } from "./scene.js";
import type { Stage } from "./stage.js";

const STARTING_CORNERS = [[0.25, 0.25], [0.75, 0.25], [0.75, 0.75], [0.25, 0.75]];

export class Calibration {
  private readonly form = byId<HTMLFormElement>("measure");
  /** The x and y of each corner. A click fills them in, and so can a keyboard. */
  private readonly fields = STARTING_CORNERS.map((_, index) => {
    const row = byId("corners").appendChild(fromTemplate("corner"));
    row.querySelector("span")!.textContent = String(index + 1);
    return [...row.querySelectorAll("input")].map((field, axis) => Object.assign(field, { ariaLabel: `Corner ${index + 1} ${"xy"[axis]}` }));
  });
  /** Of the form as it stands. Any change drops it, even while the server still works on it. */
  private measurement?: { surfaceFile?: string };

  constructor(private readonly stage: Stage, private readonly scene: () => Scene, private readonly isOpen: () => boolean) {
    this.form.oninput = () => this.redraw();
    this.form.onsubmit = (event) => (event.preventDefault(), this.report(this.measure()));
    byId("use-surface").onclick = () => this.report(this.use());
    byId("start-corners").onclick = () => this.setCorners(STARTING_CORNERS.map(([x, y]) => stage.pointAtShare(x, y)));
    stage.canvas.onclick = (event) => {
      if (this.isPicking && this.scene().shown) this.setCorners([...(this.corners.length < 4 ? this.corners : []), stage.pointAt(event)]);
    };
  }

  /** Corners belong to one picture, so they go with it. */
  reset(): void {
    this.setCorners([]);
  }

  private get isPicking(): boolean {
    return this.isOpen() && new FormData(this.form).get("way") === "corners";
  }

  private get corners(): Point[] {
    const points = this.fields.map(([x, y]) => ({ x: x.valueAsNumber, y: y.valueAsNumber }));
    return this.isPicking ? points.filter(({ x, y }) => !Number.isNaN(x + y)) : [];
  }

  private setCorners(corners: Point[]): void {
    this.fields.forEach(([x, y], index) => {
      [x.value, y.value] = [corners[index]?.x.toFixed(1) ?? "", corners[index]?.y.toFixed(1) ?? ""];
    });
    this.redraw();
  }

  private redraw(): void {
    this.measurement = undefined;
    this.stage.mark({ corners: this.corners });
    this.stage.canvas.classList.toggle("picking", this.isPicking);
    byId("by-corners").hidden = !this.isPicking;
    byId("clicked").textContent = `${this.corners.length} of 4.`;
    byId("outcome").textContent = "";
    byId("keep").hidden = true;
  }

  private async measure(): Promise<string> {
    this.redraw();
    const [scene, measurement] = [this.scene(), (this.measurement = {} as { surfaceFile?: string })];
    if (!scene.shown) return "Choose a camera or a picture first.";
    if (this.isPicking && this.corners.length < 4) return "Mark all four corners first.";
    const [widthMm, heightMm, squareMm] = ["width", "height", "square"].map((id) => byId<HTMLInputElement>(id).valueAsNumber);
    const request = { frame: frameOf(scene), widthMm, heightMm, squareMm, corners: this.corners };
    const { surfaceFile, errorMm, corners } = await scene.server.call(ViewerService.method.calibrate, request);
    if (measurement !== this.measurement) return "";
    measurement.surfaceFile = surfaceFile;
    this.stage.mark({ corners });
    byId<HTMLAnchorElement>("download").href = `data:application/json,${encodeURIComponent(surfaceFile)}`;
    [byId("keep").hidden, byId("use-surface").hidden] = [false, !scene.isTheServers];
    return `${errorMm === undefined ? "" : `The board fits to ${errorMm.toFixed(2)} mm. `}Check the outline in the picture.`;
  }

  private async use(): Promise<string> {
    const outcome = await this.scene().use(this.measurement!.surfaceFile!);
    this.stage.mark({}); // The outline of the surface in use takes its place.
    return outcome;
  }

  private async report(step: Promise<string>): Promise<void> {
    byId("outcome").textContent = await step.catch(messageOf);
  }
}
