// The few names of Unity's that the package and its manual use.

namespace UnityEngine
{
    public class MonoBehaviour { public T GetComponent<T>() => default(T); }
    public class TooltipAttribute : System.Attribute { public TooltipAttribute(string text) { } }
    public struct Touch { }

    public struct Vector2
    {
        public float x, y;
        public Vector2(float x, float y) { this.x = x; this.y = y; }
    }

    public static class Debug
    {
        public static void Log(object message) => System.Console.WriteLine(message);
        public static void LogWarning(object message) => System.Console.Error.WriteLine(message);
    }
}
