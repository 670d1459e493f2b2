using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;
using System.Threading.Tasks;

namespace Pvpp
{
    /// <summary>
    /// Reads the server's camera in the background. Its events are raised by <see cref="Poll"/>, on
    /// the thread that calls it. Between two polls moves are merged, but no down or up is lost,
    /// unless they are more than <see cref="Pause"/> apart.
    /// </summary>
    public sealed class Subscription : IDisposable
    {
        /// <summary>Each time that results begin, with what the server runs now.</summary>
        public event Action<Info> Connected;
        /// <summary>After the ups of the open touches. It tries again if the error is passing.</summary>
        public event Action<PvppException> Disconnected;
        public event Action<Result> Received;
        public event Action<Touch> Touched;

        /// <summary>
        /// A longer gap between polls is a pause, as when an app is in the background. Taps made
        /// during it are long over, so open touches are lifted and the subscription starts afresh.
        /// </summary>
        public TimeSpan Pause = TimeSpan.FromSeconds(2);

        const int MaxWaiting = 1024;
        // A server that loses power says nothing, and its touches would stay open.
        internal static readonly TimeSpan Silence = TimeSpan.FromSeconds(5);

        readonly LinkedList<object> waiting = new LinkedList<object>();
        readonly Queue<Touch> unraised = new Queue<Touch>();
        readonly Stopwatch sincePoll = Stopwatch.StartNew();
        readonly Action<CancellationToken> start;
        CancellationTokenSource stop = new CancellationTokenSource();
        Result lastRaised;

        internal Subscription(PressureClient client, SubscribeRequest request)
        {
            start = cancel => Task.Run(() => FollowAsync(client, request, cancel));
            start(stop.Token);
        }

        public void Poll()
        {
            if (sincePoll.Elapsed > Pause && !stop.IsCancellationRequested) Restart();
            sincePoll.Restart();
            for (object next; RaiseTouches() && (next = Take()) != null; )
            {
                if (next is Info) Connected?.Invoke((Info)next);
                else if (next is Result) Raise((Result)next);
                else
                {
                    Raise(lastRaised?.FinalUps());
                    if (RaiseTouches()) Disconnected?.Invoke((PvppException)next);
                }
            }
        }

        /// <summary>Stops, and raises the ups of the open touches.</summary>
        public void Dispose()
        {
            stop.Cancel();
            RaiseTouches();
            Raise(lastRaised?.FinalUps());
            RaiseTouches();
        }

        // A new call, since the network's buffers hold results from the pause too.
        void Restart()
        {
            stop.Cancel();
            lock (waiting) waiting.Clear();
            start((stop = new CancellationTokenSource()).Token);
            sincePoll.Restart();
            Raise(lastRaised?.FinalUps());
        }

        void Raise(Result result)
        {
            if (result == null) return;
            lastRaised = result;
            result.Touches.ForEach(unraised.Enqueue);
            Received?.Invoke(result);
        }

        // From a queue, so that a handler that throws, or disposes of this, loses no up.
        bool RaiseTouches()
        {
            while (unraised.Count > 0)
            {
                var touch = unraised.Dequeue();
                Touched?.Invoke(touch);
            }
            return !stop.IsCancellationRequested;
        }

        async Task FollowAsync(PressureClient client, SubscribeRequest request, CancellationToken cancel)
        {
            var random = new Random();
            for (int pauseMs = 50; ; pauseMs = Math.Min(2 * pauseMs, 2000))
            {
                try
                {
                    using (var call = client.Open("Subscribe"))
                    {
                        var response = await call.NextAsync<SubscribeResponse>(request, Silence, cancel);
                        Put(await client.GetInfoAsync(cancel), cancel);
                        for (; ; pauseMs = 50)
                        {
                            Put(response.Result, cancel);
                            response = await call.NextAsync<SubscribeResponse>(null, Silence, cancel);
                        }
                    }
                }
                catch (PvppException error)
                {
                    Put(error, cancel);
                    if (!error.IsPassing) return;
                }
                await Task.Delay(random.Next(pauseMs / 2, pauseMs), cancel);
            }
        }

        void Put(object item, CancellationToken cancel)
        {
            lock (waiting)
            {
                cancel.ThrowIfCancellationRequested();
                var last = waiting.Last?.Value;
                var older = last as Result;
                if (item is Result && older != null && older.Touches.TrueForAll(touch => touch.Phase == Phase.Move))
                {
                    ((Result)item).DroppedFrames += older.DroppedFrames + 1;
                    waiting.RemoveLast();
                }
                if (item is PvppException && last is PvppException) waiting.RemoveLast();
                if (waiting.Count >= MaxWaiting && !(item is PvppException))
                    throw new PvppException("RESOURCE_EXHAUSTED", $"{MaxWaiting} results with touches went unpolled.");
                waiting.AddLast(item);
            }
        }

        object Take()
        {
            lock (waiting)
            {
                if (waiting.Count == 0) return null;
                var first = waiting.First.Value;
                waiting.RemoveFirst();
                return first;
            }
        }
    }
}
