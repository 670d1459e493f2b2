// As examples/cpp/touches.cc: mono Touches.exe URL [PICTURE...]. It subscribes as Unity would.

using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Threading;
using Pvpp;

static class Touches
{
    static int Main(string[] arguments)
    {
        try
        {
            if (arguments.Length == 1) Follow(arguments[0]);
            var client = new PressureClient(arguments[0], Environment.GetEnvironmentVariable("PVPP_TOKEN"));
            using (var stream = client.OpenStream())
            {
                foreach (var path in arguments.Skip(1))
                {
                    var result = stream.SendAsync(new Frame { Encoded = File.ReadAllBytes(path) }).GetAwaiter().GetResult();
                    result.Touches.ForEach(Print);
                    Console.Error.WriteLine(result.Hands.Sum(hand => hand.PressureMap.ToKpa().Sum(kpa => (double)kpa)));
                }
                stream.Lift()?.Touches.ForEach(Print);
            }
            return 0;
        }
        catch (PvppException error)
        {
            Console.Error.WriteLine("error: " + error.Message);
            return 1;
        }
    }

    static void Follow(string url)
    {
        var input = new PressureInput { url = url };
        var main = Thread.CurrentThread;
        input.Touched += touch =>
        {
            var place = input.Place(touch);
            if (Thread.CurrentThread != main || !(0 < place.x && place.x < 1 && 0 < place.y && place.y < 1)) Environment.Exit(2);
            Print(touch);
        };
        Action<string> call = name => typeof(PressureInput).GetMethod(name, BindingFlags.NonPublic | BindingFlags.Instance).Invoke(input, null);
        for (call("OnEnable"); ; Thread.Sleep(16))
        {
            while (File.Exists(Environment.GetEnvironmentVariable("PAUSED_WHILE"))) Thread.Sleep(16);
            call("Update");
        }
    }

    static void Print(Touch t) => Console.WriteLine($"{t.Id} {t.Finger} {t.Phase} {t.X} {t.Y} {t.PressureKpa}");
}
