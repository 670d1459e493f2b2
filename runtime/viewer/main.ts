/** Connects, follows the source that the user chose, and says so when something is wrong. */

import { connect, PvppError } from "pvpp";
import type { Client, Info } from "pvpp";

import { Calibration } from "./calibration.js";
import { byId, listItem, messageOf } from "./dom.js";
import { Readings } from "./readings.js";
import { browserCamera, droppedPicture, serverCamera, type Shown } from "./sources.js";
import { Stage } from "./stage.js";

const RETRY_MS = 1000;
const TOKEN_KEY = "pvpp-token";

const stage = new Stage();
const readings = new Readings();
let server: Client;
let info: Info | undefined;
let source: "server" | "browser" | Blob = "server";
let encoded: Uint8Array | undefined;
let surfaceFits = true;
let running = new AbortController();

const connectAs = (token?: string) => connect(location.href.replace(/[^/]*([?#].*)?$/, ""), { token, insecure: true });
const isTheServers = () => source === "server" || (source === "browser" && !info?.source);
const calibration = new Calibration(stage, () => ({ server, connectAs, encoded, isTheServers: isTheServers() }), () => {
  surfaceFits = true;
  restart();
});

function say(status: string, message = "", good = !message): void {
  Object.assign(byId("status"), { textContent: status, className: good ? "good" : "" });
  byId("message").textContent = message;
  byId("cover").hidden = !message;
  byId("login").hidden = true;
  if (message) readings.pause();
}

function describe(found: Info): void {
  info = found;
  const surface = found.surfaceWidthMm ? `${found.surfaceWidthMm} × ${found.surfaceHeightMm} mm` : "no surface";
  const facts = [`${found.weights} weights`, `${found.backend} ${found.precision}`, found.device, surface];
  byId("running").replaceChildren(...facts.map(listItem));
  const notice = `${found.weightsNotice} ${found.forecasterNotice}`.trim();
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
  byId("use-server").hidden = !found.source;
}

function open(signal: AbortSignal): AsyncIterable<Shown> {
  const parts = byId("show-parts").ariaPressed === "true";
  if (source === "server") return serverCamera(server, parts, { signal, onConnect: describe, reconnect: false });
  if (source === "browser") return browserCamera(server, { parts, surface: isTheServers() && surfaceFits && !calibration.isOpen }, signal);
  return droppedPicture(server, source, signal);
}

async function follow(signal: AbortSignal): Promise<void> {
  server = connectAs(sessionStorage[TOKEN_KEY]);
  describe(await server.info(signal));
  if (source === "server" && !info!.source) return say("Ready", "Use your camera, or drop a picture of a hand here.", true);
  for await (const shown of open(signal)) {
    if (signal.aborted) return;
    encoded = shown.encoded ?? encoded;
    stage.show(shown.result, shown.picture);
    readings.update(shown);
    if (!shown.result.endOfStream) say(source instanceof Blob ? "Still" : "Live");
  }
}

function restart(): void {
  running.abort();
  const { signal } = (running = new AbortController());
  if (document.hidden) return; // The server draws no pictures for a tab that nobody sees.
  follow(signal).catch((error) => {
    if (signal.aborted) return;
    const code = error instanceof PvppError ? error.code : "";
    if (code === "UNAUTHENTICATED") {
      say("Locked", sessionStorage[TOKEN_KEY] ? "That isn't this server's token." : "This server needs its token.");
      byId("login").hidden = false;
    } else if (code === "FAILED_PRECONDITION" && surfaceFits) {
      surfaceFits = false; // It is another camera's.
      restart();
    } else if (["UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"].includes(code)) {
      say("Reconnecting", code === "DEADLINE_EXCEEDED" ? "The server gives no results. Is its camera away?" : error.message);
      setTimeout(() => signal.aborted || restart(), RETRY_MS);
    } else {
      say("Stopped", messageOf(error));
    }
  });
}

function choose(chosen: typeof source | undefined): void {
  if (!chosen) return;
  [source, encoded] = [chosen, undefined];
  const name = chosen instanceof Blob ? "picture" : chosen;
  for (const each of ["server", "browser", "picture"]) byId(`use-${each}`).ariaPressed = String(each === name);
  say("Connecting", "", false);
  restart();
}

const file = byId<HTMLInputElement>("file");
byId("use-server").onclick = () => choose("server");
byId("use-browser").onclick = () => choose("browser");
byId("use-picture").onclick = () => file.click();
byId("show-parts").onclick = () => {
  byId("show-parts").ariaPressed = String(byId("hands").classList.toggle("solid"));
  restart();
};
file.onchange = () => (choose(file.files![0]), (file.value = ""));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => (event.preventDefault(), choose(event.dataTransfer?.files[0]));
document.onvisibilitychange = restart;
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage[TOKEN_KEY] = byId<HTMLInputElement>("token").value;
  restart();
};
choose("server");
