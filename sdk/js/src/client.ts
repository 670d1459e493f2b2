import type { DescMessage, DescMethod, MessageShape } from "@bufbuild/protobuf";

import { finalUps, Mailbox, supersedes } from "./mailbox.js";
import { decode, encode, PressureService } from "./messages.js";
import type { EstimateCropResponse, Frame, Info, Init, Intent, Plain, Result } from "./messages.js";
import { PvppError, type Transport } from "./transport.js";

type Method<In extends DescMessage, Out extends DescMessage> = Omit<DescMethod, "input" | "output"> & { input: In; output: Out };
type Request<In extends DescMessage> = Init<Plain<MessageShape<In>>>;
type Response<Out extends DescMessage> = Plain<MessageShape<Out>>;

export interface ClientOptions {
  token?: string;
  /** Of each call, and of each frame's answer in a stream. 30 by default. */
  timeoutSeconds?: number;
}

export interface EstimateOptions {
  /** True by default. */
  maps?: boolean;
  surfaceImage?: boolean;
  /** Adds each hand's contact on its own surface. */
  parts?: boolean;
  /** In a stream, adds each hand's future. It is read anew for each frame. */
  forecast?: Init<Intent>;
  /** In a stream, adds fingers that are about to land. */
  hints?: boolean;
  /** In a stream, adds the time of each stage of the work. */
  stageTimes?: boolean;
  /** The text of the surface file for these frames' camera. False is none, and true the server's. */
  surface?: boolean | string;
  /** Ends a stream quietly, and makes a single call throw "CANCELLED". */
  signal?: AbortSignal;
}

export interface FollowOptions {
  /** True by default. Either way, a server that was never reached is an error. */
  reconnect?: boolean;
  /** Called each time that results begin, with what the server runs now. */
  onConnect?: (info: Info) => void;
  onDisconnect?: (error: PvppError) => void;
  signal?: AbortSignal;
}

export interface SubscribeOptions extends FollowOptions {
  /** True by default. */
  hands?: boolean;
  maps?: boolean;
  surfaceImage?: boolean;
  parts?: boolean;
  forecastSteps?: 16 | 30;
  hints?: boolean;
}

// A server that loses power says nothing, and its touches would stay open.
const SILENCE_SECONDS = 5;
const FIRST_PAUSE_MS = 50, LONGEST_PAUSE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1; // A longer one fires at once.
const PASSING = ["UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"];

/** A client of pvpp-serve. Its calls throw `PvppError`. */
export class Client {
  private readonly cancels = new Set<() => void>();
  private readonly timeoutSeconds: number;
  private reached = false;
  private closed = false;

  constructor(private readonly transport: Transport, options: ClientOptions) {
    this.timeoutSeconds = options.timeoutSeconds ?? 30;
  }

  /** Says which weights, backend, precision and surface are in use. */
  async info(signal?: AbortSignal): Promise<Info> {
    return (await this.call(PressureService.method.getInfo, {}, signal)).info!;
  }

  /** Finds the hands in one frame, such as `{ encoded: jpegBytes }`. Nothing is remembered. */
  async estimate(frame: Init<Frame>, options: EstimateOptions = {}): Promise<Result> {
    return (await this.call(PressureService.method.estimate, requestFor(frame, options), options.signal)).result!;
  }

  /** Runs the network on a picture of one hand. */
  estimateCrop(frame: Init<Frame>): Promise<EstimateCropResponse> {
    return this.call(PressureService.method.estimateCrop, { frame });
  }

  /**
   * Yields a result for each frame, and takes the next frame only then. If touches are open when
   * the stream ends or fails, one more result lifts them first.
   */
  async *stream(
    frames: Iterable<Init<Frame>> | AsyncIterable<Init<Frame>>,
    options: EstimateOptions = {},
  ): AsyncGenerator<Result> {
    if (this.isStopped(options.signal)) return;
    const call = this.open(PressureService.method.estimateStream, options.signal);
    const source = (async function* () {
      yield* frames;
    })();
    let last: Result | undefined;
    let waitedSeconds = 0;
    try {
      for (let frame; !(frame = await call.unlessEnded(source.next())).done; ) {
        call.send(requestFor(frame.value, options));
        let response;
        // A frozen server's touches would stay down, but a slow server isn't a frozen one.
        const silence = finalUps(last).length ? SILENCE_SECONDS + 2 * waitedSeconds : Infinity;
        const started = performance.now();
        do response = await call.next(Math.min(silence, this.timeoutSeconds));
        while (response.result!.endOfStream); // We lift the touches ourselves.
        waitedSeconds = Math.round(performance.now() - started) / 1000;
        yield (last = response.result!);
      }
    } catch (error) {
      if (!this.isStopped(options.signal)) {
        yield* finalUps(last);
        throw error;
      }
    } finally {
      call.cancel();
      source.return().catch(() => {}); // Not awaited: a source may never give its next frame.
    }
    yield* finalUps(last);
  }

  /**
   * Yields results from the server's own camera. A slow caller skips moves, but no down or up. If
   * the server goes away, a result lifts the open touches, and results go on when it is back.
   */
  async *subscribe(options: SubscribeOptions = {}): AsyncGenerator<Result> {
    const request = { ...options, omitHands: options.hands === false };
    for await (const { result } of this.follow(PressureService.method.subscribe, request, options)) yield result!;
  }

  /** Ends every call. */
  close(): void {
    this.closed = true;
    this.cancels.forEach((cancel) => cancel());
    this.transport.close();
  }

  /** Makes any call that has one response. */
  async call<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: Request<In>,
    signal?: AbortSignal,
  ): Promise<Response<Out>> {
    const call = this.open(method, signal);
    try {
      call.send(request, true);
      return await call.next(this.timeoutSeconds);
    } finally {
      call.cancel();
    }
  }

  /** Makes any call that has one request, and yields its responses for as long as the caller reads. */
  async *responses<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: Request<In>,
    signal?: AbortSignal,
  ): AsyncGenerator<Response<Out>> {
    const call = this.open(method, signal);
    try {
      call.send(request, true);
      for (;;) yield await call.next(this.timeoutSeconds);
    } finally {
      call.cancel();
    }
  }

  /** As `subscribe`, for any call that streams live results. */
  async *follow<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: Request<In>,
    options: FollowOptions,
  ): AsyncGenerator<Partial<Response<Out>>> {
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      if (this.isStopped(options.signal)) return;
      const call = this.open(method, options.signal, (newer, older) => supersedes(resultOf(newer), resultOf(older)));
      let last: Result | undefined;
      try {
        call.send(request, true);
        const info = await this.info(options.signal);
        for (;;) {
          const response = await call.next(SILENCE_SECONDS);
          if (!last) options.onConnect?.(info);
          [last, pauseMs] = [resultOf(response), FIRST_PAUSE_MS];
          yield response;
        }
      } catch (error) {
        yield* finalUps(last).map((result) => ({ result }) as unknown as Partial<Response<Out>>);
        if (this.isStopped(options.signal)) return;
        const passing = error instanceof PvppError && PASSING.includes(error.code);
        if (!passing || !this.reached || options.reconnect === false) throw error;
        options.onDisconnect?.(error);
      } finally {
        call.cancel();
      }
      await new Promise((resume) => setTimeout(resume, (pauseMs * (1 + Math.random())) / 2));
    }
  }

  private isStopped(signal?: AbortSignal): boolean {
    return this.closed || Boolean(signal?.aborted);
  }

  private open<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    signal?: AbortSignal,
    merge?: (newer: Response<Out>, older: Response<Out>) => boolean,
  ) {
    const cancelled = new PvppError("CANCELLED", "The call was cancelled, or the client is closed.");
    if (this.isStopped(signal)) throw cancelled;
    const mailbox = new Mailbox<Response<Out>>();
    const call = this.transport.open(`/${method.parent.typeName}/${method.name}`, {
      response: (bytes) => {
        this.reached = true;
        try {
          const response = decode(method.output, bytes);
          mailbox.put(response, merge && ((older) => merge(response, older)));
        } catch (error) {
          mailbox.end(new PvppError("INTERNAL", `The server's response can't be read. ${error}`));
        }
      },
      end: (error) => mailbox.end(error ?? new PvppError("UNAVAILABLE", "The server ended the call.")),
    });
    const cancel = () => {
      this.cancels.delete(cancel);
      signal?.removeEventListener("abort", cancel);
      mailbox.end(cancelled);
      call.cancel();
    };
    this.cancels.add(cancel);
    signal?.addEventListener("abort", cancel);
    return {
      cancel,
      unlessEnded: <Value>(work: Promise<Value>) => mailbox.unlessEnded(work),
      send(request: Request<In>, last = false): void {
        call.send(encode(method.input, request));
        if (last) call.finish();
      },
      async next(seconds: number): Promise<Response<Out>> {
        const late = () => mailbox.end(new PvppError("DEADLINE_EXCEEDED", `No result came in ${seconds} s.`));
        const timer = setTimeout(late, Math.min(1000 * seconds, LONGEST_TIMER_MS));
        return (await mailbox.take().finally(() => clearTimeout(timer)))!;
      },
    };
  }
}

function requestFor(frame: Init<Frame>, { maps, surface, forecast, ...others }: EstimateOptions) {
  const intent = forecast && { steps: 16, ...forecast };
  const surfaceFile = typeof surface === "string" ? new TextEncoder().encode(surface || " ") : undefined;
  return { ...others, frame, forecast: intent, omitMaps: maps === false, omitSurface: (surface ?? true) !== true, surfaceFile };
}

function resultOf(response: unknown): Result {
  return (response as { result: Result }).result;
}
