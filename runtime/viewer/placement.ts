/** Live advice on where the camera stands. */

import { ViewerService } from "pvpp";

import { byId, fromTemplate, listItem, messageOf, pause } from "./dom.js";
import { frameOf, type Scene } from "./scene.js";

const EVERY_MS = 700;

export async function adviseWhile(isWanted: () => boolean, scene: () => Scene): Promise<never> {
  for (;; await pause(EVERY_MS)) {
    if (isWanted()) byId("advice").replaceChildren(...await adviceOn(scene()).catch((error) => [listItem(messageOf(error))]));
  }
}

async function adviceOn(scene: Scene): Promise<HTMLElement[]> {
  if (!scene.shown) return [listItem("Choose a camera first.")];
  const { advice } = await scene.server.call(ViewerService.method.advise, { frame: frameOf(scene) });
  return advice.map(({ topic, isGood, text }) => {
    const item = fromTemplate("topic");
    item.dataset.state = isGood === undefined ? "unknown" : isGood ? "good" : "bad";
    item.querySelector("b")!.textContent = topic;
    item.querySelector("span")!.textContent = text;
    return item;
  });
}
