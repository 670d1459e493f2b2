using System;
using UnityEngine;

namespace Pvpp
{
    /// <summary>Put it on any object, and listen to its events. They come in Update.</summary>
    public sealed class PressureInput : MonoBehaviour
    {
        [Tooltip("Where pvpp-serve --web listens.")]
        public string url = "http://127.0.0.1:8080";
        [Tooltip("Adds the hands' pressure maps to results.")]
        public bool maps;
        [Tooltip("Adds which parts of each hand touch.")]
        public bool parts;
        [Tooltip("Adds fingers that are about to land.")]
        public bool hints;
        /// <summary>Set it before enabling. It isn't saved with the scene, since a build can be read.</summary>
        [NonSerialized] public string Token = Environment.GetEnvironmentVariable("PVPP_TOKEN");

        public event Action<Touch> Touched;
        public event Action<Result> Received;

        /// <summary>What the server runs, or null while it is away.</summary>
        public Info Info { get; private set; }

        Subscription subscription;
        Result last;
        string lastWarning;

        /// <summary>From (0, 0) at the bottom left to (1, 1): of the surface, or else of the frame.</summary>
        public Vector2 Place(Touch touch)
        {
            double x = touch.XMm / Info?.SurfaceWidthMm ?? touch.X / last.Width;
            double y = touch.YMm / Info?.SurfaceHeightMm ?? touch.Y / last.Height;
            return new Vector2((float)x, 1 - (float)y);
        }

        void OnEnable()
        {
            subscription = new PressureClient(url, Token).Subscribe(new SubscribeRequest { Maps = maps, Parts = parts, Hints = hints });
            subscription.Connected += info => { Info = info; lastWarning = null; };
            subscription.Received += result => { last = result; Received?.Invoke(result); };
            subscription.Touched += touch => Touched?.Invoke(touch);
            subscription.Disconnected += error =>
            {
                Info = null;
                if (error.Message != lastWarning) Debug.LogWarning("pvpp: " + (lastWarning = error.Message));
            };
        }

        void Update() => subscription?.Poll();

        void OnDisable() => subscription?.Dispose();
    }
}
