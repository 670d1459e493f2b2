/** The guided setup: one step is open at a time. */

import { Calibration } from "./calibration.js";
import { byId } from "./dom.js";
import { adviseWhile } from "./placement.js";
import type { Scene } from "./scene.js";
import type { Stage } from "./stage.js";
import { TapTest } from "./tap-test.js";

const STEPS = ["placement", "calibration", "tap-test", "tune"] as const;
type Step = (typeof STEPS)[number];

export class Setup {
  private step?: Step;
  private readonly calibration: Calibration;
  private readonly tapTest: TapTest;

  constructor(stage: Stage, scene: () => Scene) {
    const usingAnew = (): Scene => ({ ...scene(), use: (file) => (this.tapTest.forget(), scene().use(file)) });
    this.calibration = new Calibration(stage, usingAnew, () => this.isCalibrating);
    this.tapTest = new TapTest(stage, scene);
    void adviseWhile(() => this.step === "placement" && !document.hidden, scene);
    byId("set-up").onclick = () => this.open(this.step ? undefined : "placement");
    byId("calibrate").onclick = () => this.open(this.isCalibrating ? undefined : "calibration");
    STEPS.forEach((step, index) => {
      byId(step).querySelector("summary")!.onclick = (event) => (event.preventDefault(), this.open(step));
      byId(step).querySelector<HTMLElement>(".next")!.onclick = () => this.open(STEPS[index + 1]);
    });
  }

  private get isCalibrating(): boolean {
    return this.step === "calibration";
  }

  /** Drops what belongs to the picture that was on the stage. */
  reset(): void {
    this.calibration.reset();
    this.tapTest.stop();
  }

  private open(step: Step | undefined): void {
    this.step = step;
    [byId("setup").hidden, byId("readings").hidden] = [!step, Boolean(step)];
    for (const each of STEPS) byId<HTMLDetailsElement>(each).open = each === step;
    byId("set-up").ariaPressed = String(Boolean(step));
    byId("calibrate").ariaPressed = String(this.isCalibrating);
    byId(step ?? "set-up").querySelector("summary")?.focus();
    this.calibration.reset();
  }
}
