using System;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Pvpp
{
    /// <summary>A client of `pvpp-serve --web`. Its calls throw <see cref="PvppException"/>.</summary>
    public sealed class PressureClient
    {
        /// <summary>Of each call, and of each frame's answer in a stream.</summary>
        public TimeSpan Timeout = TimeSpan.FromSeconds(30);
        /// <summary>The contents of the surface file for the camera whose frames you send.</summary>
        public byte[] SurfaceFile = new byte[0];

        readonly string root, token;

        /// <param name="url">The viewer's, such as "http://127.0.0.1:8080".</param>
        /// <param name="token">The server's, if it has one.</param>
        /// <param name="insecure">Lets the token leave this machine without TLS.</param>
        public PressureClient(string url, string token = null, bool insecure = false)
        {
            Uri uri;
            root = Regex.Replace(url.Trim(), "^http", "ws").TrimEnd('/');
            if (!Regex.IsMatch(root, "^wss?://") || !Uri.TryCreate(root, UriKind.Absolute, out uri))
                throw new PvppException("INVALID_ARGUMENT", $"Give the viewer's URL, such as http://127.0.0.1:8080, not {url}.");
            if (string.IsNullOrWhiteSpace(token)) return;
            this.token = token.Trim();
            if (!Regex.IsMatch(this.token, "^[!-~]{1,1024}$"))
                throw new PvppException("UNAUTHENTICATED", "A token is one word of ASCII letters, digits and signs.");
            if (uri.Scheme != "wss" && !uri.IsLoopback && !insecure)
                throw new PvppException("UNAUTHENTICATED", "A token leaves this machine only over https, or with `insecure`.");
        }

        /// <summary>Says which weights, backend, precision and surface are in use.</summary>
        public async Task<Info> GetInfoAsync(CancellationToken cancel = default(CancellationToken))
        {
            using (var call = Open("GetInfo"))
                return (await call.NextAsync<GetInfoResponse>(new GetInfoRequest(), Timeout, cancel).ConfigureAwait(false)).Info;
        }

        /// <summary>Finds the hands in one frame. Nothing is remembered.</summary>
        public async Task<Result> EstimateAsync(Frame frame, bool maps = true, CancellationToken cancel = default(CancellationToken))
        {
            var request = new EstimateRequest { Frame = frame, OmitMaps = !maps, SurfaceFile = SurfaceFile };
            using (var call = Open("Estimate"))
                return (await call.NextAsync<EstimateResponse>(request, Timeout, cancel).ConfigureAwait(false)).Result;
        }

        /// <summary>Tracks hands and touches over frames of your own.</summary>
        public FrameStream OpenStream(bool maps = true) => new FrameStream(this, maps);

        /// <summary>Follows the server's own camera, and keeps trying while the server is away.</summary>
        public Subscription Subscribe(bool hands = true, bool maps = false) =>
            new Subscription(this, new SubscribeRequest { OmitHands = !hands, Maps = maps });

        /// <summary>The same, with any of the request's options, such as Hints.</summary>
        public Subscription Subscribe(SubscribeRequest request) => new Subscription(this, request);

        internal SocketCall Open(string method) =>
            new SocketCall(new Uri($"{root}/pvpp.v1.PressureService/{method}"), token);
    }
}
