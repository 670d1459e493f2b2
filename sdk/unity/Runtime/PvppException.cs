using System;

namespace Pvpp
{
    public sealed class PvppException : Exception
    {
        /// <summary>The name of a gRPC status, such as "UNAVAILABLE" or "UNAUTHENTICATED".</summary>
        public readonly string Code;

        public PvppException(string code, string message, Exception cause = null) : base(message, cause)
        {
            Code = code;
        }

        /// <summary>Whether trying again may help.</summary>
        public bool IsPassing => Code == "UNAVAILABLE" || Code == "DEADLINE_EXCEEDED" || Code == "RESOURCE_EXHAUSTED";
    }
}
