/** Walks a user from a board, or four clicks, to a surface that the server uses. */

import { PvppError, ViewerService } from "pvpp";
import type { Client, Point } from "pvpp";

import { byId, messageOf } from "./dom.js";
import type { Stage } from "./stage.js";

/** What is on the stage now. */
export interface Scene {
  server: Client;
  connectAs(token: string): Client;
  /** Absent for the server's own camera. */
  encoded?: Uint8Array;
  /** Whether the server's surface is meant for the camera that took it. */
  isTheServers: boolean;
}

export class Calibration {
  private corners: Point[] = [];
  private surfaceFile = "";

  constructor(
    private readonly stage: Stage,
    private readonly scene: () => Scene,
    private readonly onChange: () => void,
  ) {
    byId("calibrate").onclick = () => this.toggle();
    byId("measure").querySelectorAll("[name=way]").forEach((way) => way.addEventListener("change", () => this.reset()));
    byId("measure").onsubmit = (event) => (event.preventDefault(), this.report(this.measure()));
    byId("use-surface").onclick = () => this.report(this.use());
    stage.canvas.onclick = (event) => this.isPicking && this.reset([...(this.corners.length < 4 ? this.corners : []), stage.pointAt(event)]);
  }

  get isOpen(): boolean {
    return !byId("calibration").hidden;
  }

  private get isPicking(): boolean {
    return this.isOpen && new FormData(byId<HTMLFormElement>("measure")).get("way") === "corners";
  }

  private toggle(): void {
    const open = !this.isOpen;
    [byId("calibration").hidden, byId("readings").hidden] = [!open, open];
    byId("calibrate").ariaPressed = String(open);
    this.reset();
    this.onChange();
  }

  private reset(corners: Point[] = []): void {
    this.stage.mark((this.corners = corners));
    this.stage.canvas.classList.toggle("picking", this.isPicking);
    byId("clicked").textContent = this.isPicking ? `${corners.length} of 4.` : "";
    byId("outcome").textContent = "";
    byId("keep").hidden = true;
  }

  private async measure(): Promise<string> {
    byId("keep").hidden = true;
    if (this.isPicking && this.corners.length < 4) return "Click all four corners first.";
    const { server, encoded, isTheServers } = this.scene();
    const [widthMm, heightMm, squareMm] = ["width", "height", "square"].map((id) => byId<HTMLInputElement>(id).valueAsNumber);
    const request = { frame: encoded && { encoded }, widthMm, heightMm, squareMm, corners: this.corners };
    const { surfaceFile, errorMm, corners } = await server.call(ViewerService.method.calibrate, request);
    this.surfaceFile = surfaceFile;
    this.stage.mark(corners);
    byId<HTMLAnchorElement>("download").href = `data:application/json,${encodeURIComponent(surfaceFile)}`;
    [byId("keep").hidden, byId("use-surface").hidden] = [false, !isTheServers];
    return `${errorMm === undefined ? "" : `The board fits to ${errorMm.toFixed(2)} mm. `}Check the outline in the picture.`;
  }

  private async use(): Promise<string> {
    const [scene, adminToken] = [this.scene(), byId<HTMLInputElement>("admin-token")];
    const server = adminToken.value ? scene.connectAs(adminToken.value) : scene.server;
    const { saved } = await server.call(ViewerService.method.useSurface, { surfaceFile: this.surfaceFile }).catch((error) => {
      adminToken.hidden &&= !(error instanceof PvppError && error.code === "PERMISSION_DENIED");
      throw error;
    });
    this.onChange();
    return saved
      ? "In use, and saved in the server's surface file."
      : "In use until the server stops. Download it, and give it to pvpp-serve with --surface.";
  }

  private async report(step: Promise<string>): Promise<void> {
    byId("outcome").textContent = await step.catch(messageOf);
  }
}
