/** Where pictures and their results come from. */

import { PvppError, ViewerService } from "pvpp";
import type { Client, EstimateOptions, FollowOptions, Point, Result } from "pvpp";

export interface Shown {
  result: Result;
  /** Absent if the last one still stands. */
  picture?: ImageBitmap;
  /** The frame as it was sent, unless it is the server's own. */
  encoded?: Uint8Array;
  /** Of the surface in use, in frame pixels. */
  outline?: Point[];
  latency?: { ms: number; of: string };
}

export async function* serverCamera(server: Client, parts: boolean, options: FollowOptions): AsyncGenerator<Shown> {
  for await (const { result, picture, outline } of server.follow(ViewerService.method.watch, { parts }, options)) {
    const times = result!.stageTimes;
    yield {
      result: result!,
      outline,
      picture: picture?.length ? await createImageBitmap(new Blob([picture.slice()])) : undefined,
      latency: times && { ms: Object.values(times).reduce((sum, ms) => sum + ms), of: "capture to result" },
    };
  }
}

/** `surface` is the outline of the server's, in shares of a frame. */
export async function* browserCamera(server: Client, options: EstimateOptions, surface: Point[], signal: AbortSignal): AsyncGenerator<Shown> {
  if (!navigator.mediaDevices) throw new Error("A browser lends its camera only to https or to localhost.");
  const media = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720 } });
  const video = Object.assign(document.createElement("video"), { srcObject: media, muted: true, playsInline: true });
  let sent = { at: 0, picture: undefined as ImageBitmap | undefined, encoded: new Uint8Array() };

  async function* frames() {
    const canvas = new OffscreenCanvas(1, 1);
    const stopped = new Promise((resolve) => {
      signal.addEventListener("abort", resolve);
      media.getVideoTracks()[0].addEventListener("ended", resolve);
    });
    while (!signal.aborted) {
      await Promise.race([stopped, new Promise((resolve) => video.requestVideoFrameCallback(resolve))]);
      if (!media.active) throw new Error("The camera is gone.");
      const [at, picture] = [performance.now(), await createImageBitmap(video)];
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.getContext("2d")!.drawImage(picture, 0, 0);
      const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
      sent = { at, picture, encoded: new Uint8Array(await jpeg.arrayBuffer()) };
      yield { encoded: sent.encoded, captureTimeNs: BigInt(Math.round(at * 1e6)) };
    }
  }

  try {
    await video.play();
    for await (const result of server.stream(frames(), { ...options, signal })) {
      const latency = { ms: performance.now() - sent.at, of: "round trip" };
      const outline = result.surfaceWidthMm ? surface.map(({ x, y }) => ({ x: x * result.width, y: y * result.height })) : [];
      yield result.endOfStream ? { result } : { result, outline, picture: sent.picture, encoded: sent.encoded, latency };
    }
  } finally {
    media.getTracks().forEach((track) => track.stop());
  }
}

const MAX_FILE_BYTES = 2 ** 27;

export async function* droppedPicture(server: Client, file: Blob, signal: AbortSignal): AsyncGenerator<Shown> {
  if (file.size > MAX_FILE_BYTES) throw new PvppError("INVALID_ARGUMENT", "The picture is over the limit of 128 MiB.");
  const [encoded, at] = [new Uint8Array(await file.arrayBuffer()), performance.now()];
  const result = await server.estimate({ encoded }, { surface: false, parts: true, signal });
  const latency = { ms: performance.now() - at, of: "round trip" };
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error("This browser can't show that kind of picture. Save it as a JPEG or a PNG.");
  });
  yield { result, encoded, latency, picture };
}
