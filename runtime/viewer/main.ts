/** Connects, follows the source that the user chose, and says so when something is wrong. */

import { connect, PvppError, ViewerService } from "pvpp";
import type { Client, Info, Point } from "pvpp";

import { byId, messageOf, pause } from "./dom.js";
import { Header } from "./header.js";
import { Readings } from "./readings.js";
import type { Scene } from "./scene.js";
import { Setup } from "./setup.js";
import { browserCamera, droppedPicture, serverCamera, type Shown } from "./sources.js";
import { Stage } from "./stage.js";

const RETRY_MS = 1000;
const TOKEN_KEY = "pvpp-token";

const [stage, readings, header] = [new Stage(), new Readings(), new Header()];
let server: Client;
let info: Info | undefined;
let source: "server" | "browser" | Blob = "server";
let shown: Scene["shown"];
let surfaceFits = true;
let running = new AbortController();

const connectAs = (token?: string) => connect(location.href.replace(/[^/]*([?#].*)?$/, ""), { token, insecure: true });
const isTheServers = () => source === "server" || (source === "browser" && !info?.source);
const setup = new Setup(stage, () => ({ server, shown, isTheServers: isTheServers(), use }));

async function use(surfaceFile: string): Promise<string> {
  const adminToken = byId<HTMLInputElement>("admin-token");
  const admin = adminToken.value ? connectAs(adminToken.value) : server;
  const { saved, fileName } = await admin.call(ViewerService.method.useSurface, { surfaceFile }).catch((error) => {
    adminToken.hidden &&= !(error instanceof PvppError && error.code === "PERMISSION_DENIED");
    throw error;
  });
  surfaceFits = true;
  restart();
  return saved
    ? `In use, and saved in ${fileName}. The same command starts with it again.`
    : "In use until the server stops, since it can't save it. Download it, and give it to pvpp-serve with --surface.";
}

function say(status: string, message = "", good = !message): void {
  Object.assign(byId("status"), { textContent: status, className: good ? "good" : "" });
  byId("message").textContent = message;
  byId("cover").hidden = !message;
  byId("login").hidden = true;
  if (message) clear();
}

/** Nothing is being measured, so nothing may stay lit. */
function clear(): void {
  shown = undefined;
  stage.clear();
  readings.clear();
  header.update();
}

function open(outline: Point[], signal: AbortSignal): AsyncIterable<Shown> {
  const parts = byId("show-parts").ariaPressed === "true";
  if (source === "server") return serverCamera(server, parts, { signal, reconnect: false });
  if (source === "browser") return browserCamera(server, { parts, surface: isTheServers() && surfaceFits }, outline, signal);
  return droppedPicture(server, source, signal);
}

async function follow(signal: AbortSignal): Promise<void> {
  server = connectAs(sessionStorage[TOKEN_KEY]);
  info = await server.info(signal);
  const { outline, sensitivity } = await server.call(ViewerService.method.getSurface, {}, signal);
  await header.describe(info, sensitivity);
  if (signal.aborted) return;
  if (source === "server" && !info.source) {
    say("Ready", "Use your camera, or drop a picture of a hand here.", true);
    // Nothing streams, so only asking shows that the server has gone.
    for (;; await pause(RETRY_MS)) await server.info(signal);
  }
  for await (const next of open(outline, signal)) {
    if (signal.aborted) return;
    const isStill = source instanceof Blob;
    shown = source === "server" ? source : (next.encoded ?? shown);
    stage.show(next);
    readings.update(next, isStill);
    header.update(next.result, isStill);
    if (!next.result.endOfStream) say(isStill ? "Still" : "Live");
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
  source = chosen;
  const name = chosen instanceof Blob ? "picture" : chosen;
  for (const each of ["server", "browser", "picture"]) byId(`use-${each}`).ariaPressed = String(each === name);
  say("Connecting", "", false);
  clear();
  setup.reset();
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
