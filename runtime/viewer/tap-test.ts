/** Shows the tap test's prompts, and then its report and the tuning that it found. */

import { ViewerService } from "pvpp";
import type { Point } from "pvpp";

import { byId, fillTable, listItem, messageOf } from "./dom.js";
import type { Scene } from "./scene.js";
import type { Stage } from "./stage.js";

export class TapTest {
  private running?: AbortController;
  private tunedSurfaceFile = "";

  constructor(private readonly stage: Stage, private readonly scene: () => Scene) {
    byId("start-test").onclick = () => (this.running ? this.stop() : this.run());
    byId("use-tuning").onclick = async () => {
      byId("tuning-outcome").textContent = await this.scene().use(this.tunedSurfaceFile).catch(messageOf);
    };
  }

  stop(): void {
    this.running?.abort();
  }

  /** A report holds for one calibration, and its tuned surface would bring that back. */
  forget(): void {
    for (const id of ["figures", "remarks", "tuning", "tuning-outcome"]) byId(id).replaceChildren();
    byId("tuning-advice").textContent = "Take the tap test first.";
    byId("use-tuning").hidden = true;
  }

  private async run(): Promise<void> {
    const { signal } = (this.running = new AbortController());
    this.forget();
    byId("start-test").textContent = "Stop";
    await this.follow(this.scene(), signal).catch((error) => signal.aborted || byId("remarks").append(listItem(messageOf(error))));
    this.running = undefined;
    this.prompt("", 0);
    byId("start-test").textContent = "Start the test";
  }

  private async follow({ server, shown }: Scene, signal: AbortSignal): Promise<void> {
    if (shown !== "server") throw new Error("The test needs the server's own camera. Start pvpp-serve with --source 0.");
    for await (const response of server.responses(ViewerService.method.tapTest, {}, signal)) {
      this.prompt(response.prompt, response.progress, response.target);
      if (response.prompt) continue;
      fillTable(byId("figures"), response.figures);
      fillTable(byId("tuning"), response.tuning);
      byId("remarks").append(...response.remarks.map(listItem));
      byId("tuning-advice").textContent = response.tuningAdvice || "There is nothing to tune by.";
      byId("use-tuning").hidden = !(this.tunedSurfaceFile = response.tunedSurfaceFile);
      return;
    }
  }

  private prompt(text: string, progress: number, target?: Point): void {
    byId("prompt").textContent = text;
    byId("prompting").hidden = !text;
    byId<HTMLProgressElement>("progress").value = progress;
    this.stage.mark({ target });
  }
}
