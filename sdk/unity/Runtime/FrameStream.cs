using System;
using System.Diagnostics;
using System.Threading;
using System.Threading.Tasks;

namespace Pvpp
{
    /// <summary>Send one frame at a time. At the end, or after an error, <see cref="Lift"/> gives the last ups.</summary>
    public sealed class FrameStream : IDisposable
    {
        readonly PressureClient client;
        readonly bool maps;
        SocketCall call;
        Result last;
        TimeSpan lastWait;

        internal FrameStream(PressureClient client, bool maps)
        {
            this.client = client;
            this.maps = maps;
            call = client.Open("EstimateStream");
        }

        public async Task<Result> SendAsync(Frame frame, CancellationToken cancel = default(CancellationToken))
        {
            var request = new EstimateStreamRequest { Frame = frame, OmitMaps = !maps, SurfaceFile = client.SurfaceFile };
            // A frozen server's touches would stay down, but a slow server isn't a frozen one.
            var silence = Subscription.Silence + lastWait + lastWait;
            var timeout = last?.FinalUps() != null && silence < client.Timeout ? silence : client.Timeout;
            var wait = Stopwatch.StartNew();
            Result result;
            do
            {
                result = (await call.NextAsync<EstimateStreamResponse>(request, timeout, cancel).ConfigureAwait(false)).Result;
                request = null;
            } while (result.EndOfStream); // A status follows it.
            lastWait = wait.Elapsed;
            return last = result;
        }

        /// <summary>Returns the result that lifts the open touches, or null. The next frame starts afresh.</summary>
        public Result Lift()
        {
            call.Dispose();
            call = client.Open("EstimateStream");
            var ups = last?.FinalUps();
            last = null;
            return ups;
        }

        public void Dispose() => call.Dispose();
    }
}
