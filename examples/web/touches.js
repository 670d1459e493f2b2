// What both applications share: the page's canvas, and each result's touches with their places.

import { connect, place } from "/pvpp.js";

export const canvas = document.querySelector("canvas");
export const pen = canvas.getContext("2d");

/** Calls `onTouches` with each result's touches, whose x and y are in the canvas's pixels. */
export async function followTouches(onTouches) {
  const status = document.querySelector("#status");
  let info;
  const options = {
    hands: false,
    onConnect: (found) => (status.textContent = (info = found).weightsNotice),
    onDisconnect: () => (status.textContent = "Reconnecting…"),
  };
  try {
    // The viewer keeps the token that was typed into it, for this tab. TLS is the server's choice.
    const server = connect(location.origin, { token: sessionStorage["pvpp-token"], insecure: true });
    for await (const result of server.subscribe(options)) {
      onTouches(result.touches.map((touch) => {
        const { x, y } = place(touch, result, info);
        return { ...touch, x: x * canvas.width, y: y * canvas.height };
      }));
    }
  } catch (error) {
    const locked = error.code === "UNAUTHENTICATED";
    status.textContent = locked ? "Open the viewer in this tab first, and give it the token." : error.message;
  }
}
