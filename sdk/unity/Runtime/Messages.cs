// Generated from proto/ by `make proto`. Don't edit.

using System.Collections.Generic;

namespace Pvpp
{
    /// <summary>The layout of a raw frame: 8 bits a channel, rows from the top, no padding.</summary>
    public enum PixelFormat { Unspecified, Rgb, Bgr }

    /// <summary>Which of a person's hands it is.</summary>
    public enum Side { Unspecified, Left, Right }

    /// <summary>A finger of a hand.</summary>
    public enum Finger { Unspecified, Thumb, Index, Middle, Ring, Pinky }

    /// <summary>How far a touch has come.</summary>
    public enum Phase { Unspecified, Down, Move, Up }

    /// <summary>What a hand is doing, as far as the caller knows.</summary>
    public enum IntentAction { Unspecified, Tap, Press, Drag, Type, Hover }

    /// <summary>Uncompressed pixels.</summary>
    public sealed partial class RawImage : IMessage
    {
        /// <summary>In pixels.</summary>
        public uint Width;
        /// <summary>In pixels.</summary>
        public uint Height;
        /// <summary>The order of the channels.</summary>
        public PixelFormat Format;
        /// <summary>Exactly width × height × 3 bytes.</summary>
        public byte[] Data = new byte[0];

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, Width);
            writer.Uint32(2, Height);
            writer.Uint32(3, (uint)Format);
            writer.Bytes(4, Data);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Width = reader.Uint32(); break;
                case 2: Height = reader.Uint32(); break;
                case 3: Format = (PixelFormat)reader.Uint32(); break;
                case 4: Data = reader.Bytes(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>One picture, of at most Info.max_frame_pixels.</summary>
    public sealed partial class Frame : IMessage
    {
        /// <summary>Uncompressed pixels.</summary>
        public RawImage Raw;
        /// <summary>A JPEG, PNG, WebP, BMP or TIFF file. Its EXIF orientation is applied.</summary>
        public byte[] Encoded;
        /// <summary>In nanoseconds, on any clock. Without it, a frame counts as 1/30 s after the one before.</summary>
        public long? CaptureTimeNs;

        void IMessage.Write(WireWriter writer)
        {
            if (Raw != null) writer.Message(1, Raw);
            if (Encoded != null) writer.Bytes(2, Encoded);
            if (CaptureTimeNs != null) writer.Int64(3, CaptureTimeNs.Value);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Raw = reader.Message<RawImage>(); break;
                case 2: Encoded = reader.Bytes(); break;
                case 3: CaptureTimeNs = reader.Int64(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>A position in frame pixels.</summary>
    public sealed partial class Point : IMessage
    {
        /// <summary>In frame pixels.</summary>
        public float X;
        /// <summary>In frame pixels.</summary>
        public float Y;

        void IMessage.Write(WireWriter writer)
        {
            writer.Float(1, X);
            writer.Float(2, Y);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: X = reader.Float(); break;
                case 2: Y = reader.Float(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The pixels x0 &lt;= x &lt; x1, y0 &lt;= y &lt; y1 of a frame.</summary>
    public sealed partial class Box : IMessage
    {
        /// <summary>The left edge, in frame pixels.</summary>
        public uint X0;
        /// <summary>The top edge, in frame pixels.</summary>
        public uint Y0;
        /// <summary>The right edge, in frame pixels.</summary>
        public uint X1;
        /// <summary>The bottom edge, in frame pixels.</summary>
        public uint Y1;

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, X0);
            writer.Uint32(2, Y0);
            writer.Uint32(3, X1);
            writer.Uint32(4, Y1);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: X0 = reader.Uint32(); break;
                case 2: Y0 = reader.Uint32(); break;
                case 3: X1 = reader.Uint32(); break;
                case 4: Y1 = reader.Uint32(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>A map of pressure bins, as runs of equal bins, row after row from the top left. Bins 0 to 8 stand for 0, 0.75, 1.5, 3, 6, 12, 24, 48 and 80 kPa.</summary>
    public sealed partial class PressureMap : IMessage
    {
        /// <summary>Each run's bin, one byte for a run.</summary>
        public byte[] RunBins = new byte[0];
        /// <summary>Each run's length in map pixels. They sum to the map's size: for a hand, 448 × 448.</summary>
        public List<uint> RunLengths = new List<uint>();

        void IMessage.Write(WireWriter writer)
        {
            writer.Bytes(1, RunBins);
            foreach (var item in RunLengths) writer.Uint32(2, item);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: RunBins = reader.Bytes(); break;
                case 2: reader.Many(RunLengths, reader.Uint32); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The network's labels for a whole hand. Each is a probability, from 0 to 1.</summary>
    public sealed partial class Contact : IMessage
    {
        /// <summary>That the thumb is in contact.</summary>
        public float Thumb;
        /// <summary>That the index finger is in contact.</summary>
        public float Index;
        /// <summary>That the middle finger is in contact.</summary>
        public float Middle;
        /// <summary>That the ring finger is in contact.</summary>
        public float Ring;
        /// <summary>That the little finger is in contact.</summary>
        public float Pinky;
        /// <summary>That the force is high. Absent if the weights were trained without force labels.</summary>
        public float? HighForce;

        void IMessage.Write(WireWriter writer)
        {
            writer.Float(1, Thumb);
            writer.Float(2, Index);
            writer.Float(3, Middle);
            writer.Float(4, Ring);
            writer.Float(5, Pinky);
            if (HighForce != null) writer.Float(6, HighForce.Value);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Thumb = reader.Float(); break;
                case 2: Index = reader.Float(); break;
                case 3: Middle = reader.Float(); break;
                case 4: Ring = reader.Float(); break;
                case 5: Pinky = reader.Float(); break;
                case 6: HighForce = reader.Float(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Where one finger presses.</summary>
    public sealed partial class Peak : IMessage
    {
        /// <summary>The centre of pressure, in frame pixels.</summary>
        public float X;
        /// <summary>The centre of pressure, in frame pixels.</summary>
        public float Y;
        /// <summary>The highest pressure under the finger, in kPa.</summary>
        public float PressureKpa;
        /// <summary>The finger that presses.</summary>
        public Finger Finger;
        /// <summary>From the surface's left edge. This and the next three are absent without a surface.</summary>
        public double? XMm;
        /// <summary>From the surface's top edge.</summary>
        public double? YMm;
        /// <summary>Of the contact.</summary>
        public double? AreaMm2;
        /// <summary>In newtons.</summary>
        public double? ForceN;

        void IMessage.Write(WireWriter writer)
        {
            writer.Float(1, X);
            writer.Float(2, Y);
            writer.Float(3, PressureKpa);
            writer.Uint32(4, (uint)Finger);
            if (XMm != null) writer.Double(5, XMm.Value);
            if (YMm != null) writer.Double(6, YMm.Value);
            if (AreaMm2 != null) writer.Double(7, AreaMm2.Value);
            if (ForceN != null) writer.Double(8, ForceN.Value);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: X = reader.Float(); break;
                case 2: Y = reader.Float(); break;
                case 3: PressureKpa = reader.Float(); break;
                case 4: Finger = (Finger)reader.Uint32(); break;
                case 5: XMm = reader.Double(); break;
                case 6: YMm = reader.Double(); break;
                case 7: AreaMm2 = reader.Double(); break;
                case 8: ForceN = reader.Double(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>A finger on the surface, followed over time, debounced and smoothed.</summary>
    public sealed partial class Touch : IMessage
    {
        /// <summary>Stays the same from down to up, and is never given to another touch in that stream.</summary>
        public ulong Id;
        /// <summary>The id of its hand.</summary>
        public uint HandId;
        /// <summary>Stays the same from down to up.</summary>
        public Finger Finger;
        /// <summary>Down, move or up.</summary>
        public Phase Phase;
        /// <summary>In frame pixels.</summary>
        public double X;
        /// <summary>In frame pixels.</summary>
        public double Y;
        /// <summary>The highest pressure under the finger, in kPa.</summary>
        public double PressureKpa;
        /// <summary>From the surface's left edge. This and the next three are absent without a surface.</summary>
        public double? XMm;
        /// <summary>From the surface's top edge.</summary>
        public double? YMm;
        /// <summary>Of the contact.</summary>
        public double? AreaMm2;
        /// <summary>In newtons.</summary>
        public double? ForceN;

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint64(1, Id);
            writer.Uint32(2, HandId);
            writer.Uint32(3, (uint)Finger);
            writer.Uint32(4, (uint)Phase);
            writer.Double(5, X);
            writer.Double(6, Y);
            writer.Double(7, PressureKpa);
            if (XMm != null) writer.Double(8, XMm.Value);
            if (YMm != null) writer.Double(9, YMm.Value);
            if (AreaMm2 != null) writer.Double(10, AreaMm2.Value);
            if (ForceN != null) writer.Double(11, ForceN.Value);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Id = reader.Uint64(); break;
                case 2: HandId = reader.Uint32(); break;
                case 3: Finger = (Finger)reader.Uint32(); break;
                case 4: Phase = (Phase)reader.Uint32(); break;
                case 5: X = reader.Double(); break;
                case 6: Y = reader.Double(); break;
                case 7: PressureKpa = reader.Double(); break;
                case 8: XMm = reader.Double(); break;
                case 9: YMm = reader.Double(); break;
                case 10: AreaMm2 = reader.Double(); break;
                case 11: ForceN = reader.Double(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The pressure on the whole surface, as seen from straight above.</summary>
    public sealed partial class SurfaceImage : IMessage
    {
        /// <summary>In cells.</summary>
        public uint Width;
        /// <summary>In cells.</summary>
        public uint Height;
        /// <summary>The side of a cell.</summary>
        public double CellMm;
        /// <summary>The cells, from the surface's top left corner.</summary>
        public PressureMap PressureMap;

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, Width);
            writer.Uint32(2, Height);
            writer.Double(3, CellMm);
            if (PressureMap != null) writer.Message(4, PressureMap);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Width = reader.Uint32(); break;
                case 2: Height = reader.Uint32(); break;
                case 3: CellMm = reader.Double(); break;
                case 4: PressureMap = reader.Message<PressureMap>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Where a frame's time went, in milliseconds.</summary>
    public sealed partial class StageTimes : IMessage
    {
        /// <summary>Waiting for its turn. For the server's own camera, that counts from its capture.</summary>
        public double WaitMs;
        /// <summary>Finding and cropping the hands.</summary>
        public double HandsMs;
        /// <summary>The network, and its peaks.</summary>
        public double NetworkMs;
        /// <summary>Following the touches.</summary>
        public double TouchesMs;

        void IMessage.Write(WireWriter writer)
        {
            writer.Double(1, WaitMs);
            writer.Double(2, HandsMs);
            writer.Double(3, NetworkMs);
            writer.Double(4, TouchesMs);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: WaitMs = reader.Double(); break;
                case 2: HandsMs = reader.Double(); break;
                case 3: NetworkMs = reader.Double(); break;
                case 4: TouchesMs = reader.Double(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Contact on the hand's own surface, as the bins of a PressureMap. 0 is "not touching", and 255 "unknown": the weights were never trained to see that part.</summary>
    public sealed partial class HandParts : IMessage
    {
        /// <summary>16 bytes: the palm, and then each finger's base, middle and tip, thumb first.</summary>
        public byte[] PartBins = new byte[0];
        /// <summary>A byte for each vertex of the mesh, which the web port serves as /hand.json.</summary>
        public byte[] VertexBins = new byte[0];

        void IMessage.Write(WireWriter writer)
        {
            writer.Bytes(1, PartBins);
            writer.Bytes(2, VertexBins);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: PartBins = reader.Bytes(); break;
                case 2: VertexBins = reader.Bytes(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Asks for forecasts, and says what is known of the future.</summary>
    public sealed partial class Intent : IMessage
    {
        /// <summary>Of 1/30 s each: 16 or 30.</summary>
        public uint Steps;
        /// <summary>What the hands are doing.</summary>
        public IntentAction Action;
        /// <summary>Where the next touch lands. It applies to the nearest hand.</summary>
        public Point Target;
        /// <summary>None, or 21 landmarks for the nearest hand to reach at the last step.</summary>
        public List<Point> Goal = new List<Point>();

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, Steps);
            writer.Uint32(2, (uint)Action);
            if (Target != null) writer.Message(3, Target);
            foreach (var item in Goal) writer.Message(4, item);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Steps = reader.Uint32(); break;
                case 2: Action = (IntentAction)reader.Uint32(); break;
                case 3: Target = reader.Message<Point>(); break;
                case 4: Goal.Add(reader.Message<Point>()); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>One hand's future, step after step.</summary>
    public sealed partial class Forecast : IMessage
    {
        /// <summary>For each step, 21 landmarks' x and y, in frame pixels.</summary>
        public List<float> Landmarks = new List<float>();
        /// <summary>For each step, the chance that each of the 5 fingers is in contact, thumb first.</summary>
        public List<float> Contact = new List<float>();

        void IMessage.Write(WireWriter writer)
        {
            foreach (var item in Landmarks) writer.Float(1, item);
            foreach (var item in Contact) writer.Float(2, item);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: reader.Many(Landmarks, reader.Float); break;
                case 2: reader.Many(Contact, reader.Float); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>A finger that is likely to land within 267 ms. It is no touch: it has no id, and may not come.</summary>
    public sealed partial class Hint : IMessage
    {
        /// <summary>The id of its hand.</summary>
        public uint HandId;
        /// <summary>The finger.</summary>
        public Finger Finger;
        /// <summary>That it lands, from 0 to 1.</summary>
        public double Probability;
        /// <summary>From the frame's capture until it lands.</summary>
        public double InMs;
        /// <summary>Of the fingertip then, in frame pixels.</summary>
        public double X;
        /// <summary>Of the fingertip then, in frame pixels.</summary>
        public double Y;
        /// <summary>From the surface's left edge. This and the next are absent without a surface.</summary>
        public double? XMm;
        /// <summary>From the surface's top edge.</summary>
        public double? YMm;

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, HandId);
            writer.Uint32(2, (uint)Finger);
            writer.Double(3, Probability);
            writer.Double(4, InMs);
            writer.Double(5, X);
            writer.Double(6, Y);
            if (XMm != null) writer.Double(7, XMm.Value);
            if (YMm != null) writer.Double(8, YMm.Value);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: HandId = reader.Uint32(); break;
                case 2: Finger = (Finger)reader.Uint32(); break;
                case 3: Probability = reader.Double(); break;
                case 4: InMs = reader.Double(); break;
                case 5: X = reader.Double(); break;
                case 6: Y = reader.Double(); break;
                case 7: XMm = reader.Double(); break;
                case 8: YMm = reader.Double(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>One hand in one frame.</summary>
    public sealed partial class Hand : IMessage
    {
        /// <summary>Stays the same while a stream tracks the hand, and is never given to another in that stream.</summary>
        public uint Id;
        /// <summary>Left or right, for a camera that doesn't mirror.</summary>
        public Side Side;
        /// <summary>The crop that the network saw. The pressure map is stretched over it.</summary>
        public Box Box;
        /// <summary>MediaPipe's 21 landmarks, wrist first. They can lie outside the frame.</summary>
        public List<Point> Landmarks = new List<Point>();
        /// <summary>Absent if the request set omit_maps.</summary>
        public PressureMap PressureMap;
        /// <summary>Which fingers are in contact.</summary>
        public Contact Contact;
        /// <summary>At most one for each finger, thumb first.</summary>
        public List<Peak> Peaks = new List<Peak>();
        /// <summary>Present if the request asked for it.</summary>
        public HandParts Parts;
        /// <summary>Present if the request asked for it.</summary>
        public Forecast Forecast;

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint32(1, Id);
            writer.Uint32(2, (uint)Side);
            if (Box != null) writer.Message(3, Box);
            foreach (var item in Landmarks) writer.Message(4, item);
            if (PressureMap != null) writer.Message(5, PressureMap);
            if (Contact != null) writer.Message(6, Contact);
            foreach (var item in Peaks) writer.Message(7, item);
            if (Parts != null) writer.Message(8, Parts);
            if (Forecast != null) writer.Message(9, Forecast);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Id = reader.Uint32(); break;
                case 2: Side = (Side)reader.Uint32(); break;
                case 3: Box = reader.Message<Box>(); break;
                case 4: Landmarks.Add(reader.Message<Point>()); break;
                case 5: PressureMap = reader.Message<PressureMap>(); break;
                case 6: Contact = reader.Message<Contact>(); break;
                case 7: Peaks.Add(reader.Message<Peak>()); break;
                case 8: Parts = reader.Message<HandParts>(); break;
                case 9: Forecast = reader.Message<Forecast>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>What was found in one frame.</summary>
    public sealed partial class Result : IMessage
    {
        /// <summary>The frame's place in its stream, from 0.</summary>
        public ulong FrameNumber;
        /// <summary>The frame's capture time, in nanoseconds.</summary>
        public long CaptureTimeNs;
        /// <summary>Of the upright frame, in pixels.</summary>
        public uint Width;
        /// <summary>Of the upright frame, in pixels.</summary>
        public uint Height;
        /// <summary>At most two, by rising id.</summary>
        public List<Hand> Hands = new List<Hand>();
        /// <summary>Every touch that is open, and those that lift with this result, by rising id.</summary>
        public List<Touch> Touches = new List<Touch>();
        /// <summary>How many of a camera's frames were passed over since the result before.</summary>
        public ulong DroppedFrames;
        /// <summary>Set on a result that has no frame of its own, and only lifts the touches that were open.</summary>
        public bool EndOfStream;
        /// <summary>Present in results from the server's own camera, and if the request asked for it.</summary>
        public StageTimes StageTimes;
        /// <summary>Present if the request asked for it.</summary>
        public SurfaceImage SurfaceImage;
        /// <summary>If the request asked for them: each finger that is newly seen to be about to land.</summary>
        public List<Hint> Hints = new List<Hint>();
        /// <summary>The width of the surface that these millimetres are on, which a recalibration can change.</summary>
        public double? SurfaceWidthMm;
        /// <summary>Its height. Both are absent without a surface.</summary>
        public double? SurfaceHeightMm;
        /// <summary>What is wrong with the view now: "dark", "blurred", "hand_too_small" or "camera_moved".</summary>
        public List<string> Alerts = new List<string>();

        void IMessage.Write(WireWriter writer)
        {
            writer.Uint64(1, FrameNumber);
            writer.Int64(2, CaptureTimeNs);
            writer.Uint32(3, Width);
            writer.Uint32(4, Height);
            foreach (var item in Hands) writer.Message(5, item);
            foreach (var item in Touches) writer.Message(6, item);
            writer.Uint64(7, DroppedFrames);
            writer.Bool(8, EndOfStream);
            if (StageTimes != null) writer.Message(9, StageTimes);
            if (SurfaceImage != null) writer.Message(10, SurfaceImage);
            foreach (var item in Hints) writer.Message(11, item);
            if (SurfaceWidthMm != null) writer.Double(12, SurfaceWidthMm.Value);
            if (SurfaceHeightMm != null) writer.Double(13, SurfaceHeightMm.Value);
            foreach (var item in Alerts) writer.String(14, item);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: FrameNumber = reader.Uint64(); break;
                case 2: CaptureTimeNs = reader.Int64(); break;
                case 3: Width = reader.Uint32(); break;
                case 4: Height = reader.Uint32(); break;
                case 5: Hands.Add(reader.Message<Hand>()); break;
                case 6: Touches.Add(reader.Message<Touch>()); break;
                case 7: DroppedFrames = reader.Uint64(); break;
                case 8: EndOfStream = reader.Bool(); break;
                case 9: StageTimes = reader.Message<StageTimes>(); break;
                case 10: SurfaceImage = reader.Message<SurfaceImage>(); break;
                case 11: Hints.Add(reader.Message<Hint>()); break;
                case 12: SurfaceWidthMm = reader.Double(); break;
                case 13: SurfaceHeightMm = reader.Double(); break;
                case 14: Alerts.Add(reader.String()); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>What a server runs.</summary>
    public sealed partial class Info : IMessage
    {
        /// <summary>pvpp's version.</summary>
        public string Version = "";
        /// <summary>The inference library, such as "openvino".</summary>
        public string Backend = "";
        /// <summary>"int8", "fp16" or "fp32".</summary>
        public string Precision = "";
        /// <summary>The processor's name.</summary>
        public string Device = "";
        /// <summary>"paper", "demo", or the file name of the checkpoint.</summary>
        public string Weights = "";
        /// <summary>The SHA-256 of the checkpoint, in hexadecimal.</summary>
        public string WeightsSha256 = "";
        /// <summary>The largest frame that is accepted, in pixels.</summary>
        public ulong MaxFramePixels;
        /// <summary>Says if the weights are distilled, or trained on simulation. Show it beside results.</summary>
        public string WeightsNotice = "";
        /// <summary>The server's own camera, without any password. Absent if it has none.</summary>
        public string Source;
        /// <summary>Of the surface of the server's camera, or without one, of clients' frames. Absent if none.</summary>
        public double? SurfaceWidthMm;
        /// <summary>Absent without a surface.</summary>
        public double? SurfaceHeightMm;
        /// <summary>"demo", or its file's name. Without one, asking for forecasts or hints is OUT_OF_RANGE.</summary>
        public string Forecaster;
        /// <summary>Says if the forecaster was trained on simulation. Show it beside forecasts and hints.</summary>
        public string ForecasterNotice = "";

        void IMessage.Write(WireWriter writer)
        {
            writer.String(1, Version);
            writer.String(2, Backend);
            writer.String(3, Precision);
            writer.String(4, Device);
            writer.String(5, Weights);
            writer.String(6, WeightsSha256);
            writer.Uint64(7, MaxFramePixels);
            writer.String(8, WeightsNotice);
            if (Source != null) writer.String(9, Source);
            if (SurfaceWidthMm != null) writer.Double(10, SurfaceWidthMm.Value);
            if (SurfaceHeightMm != null) writer.Double(11, SurfaceHeightMm.Value);
            if (Forecaster != null) writer.String(12, Forecaster);
            writer.String(13, ForecasterNotice);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Version = reader.String(); break;
                case 2: Backend = reader.String(); break;
                case 3: Precision = reader.String(); break;
                case 4: Device = reader.String(); break;
                case 5: Weights = reader.String(); break;
                case 6: WeightsSha256 = reader.String(); break;
                case 7: MaxFramePixels = reader.Uint64(); break;
                case 8: WeightsNotice = reader.String(); break;
                case 9: Source = reader.String(); break;
                case 10: SurfaceWidthMm = reader.Double(); break;
                case 11: SurfaceHeightMm = reader.Double(); break;
                case 12: Forecaster = reader.String(); break;
                case 13: ForecasterNotice = reader.String(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Asks what is running.</summary>
    public sealed partial class GetInfoRequest : IMessage
    {

        void IMessage.Write(WireWriter writer)
        {
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>Says what is running.</summary>
    public sealed partial class GetInfoResponse : IMessage
    {
        /// <summary>What is running.</summary>
        public Info Info;

        void IMessage.Write(WireWriter writer)
        {
            if (Info != null) writer.Message(1, Info);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Info = reader.Message<Info>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>One frame to estimate on its own.</summary>
    public sealed partial class EstimateRequest : IMessage
    {
        /// <summary>The frame.</summary>
        public Frame Frame;
        /// <summary>Leaves the pressure maps out of the reply.</summary>
        public bool OmitMaps;
        /// <summary>Adds the top-down image, which needs a surface.</summary>
        public bool SurfaceImage;
        /// <summary>Ignores the server's surface. A server with a camera of its own never applies it.</summary>
        public bool OmitSurface;
        /// <summary>Adds each hand's parts.</summary>
        public bool Parts;
        /// <summary>The contents of the surface file for this frame's camera. It replaces the server's surface.</summary>
        public byte[] SurfaceFile = new byte[0];

        void IMessage.Write(WireWriter writer)
        {
            if (Frame != null) writer.Message(1, Frame);
            writer.Bool(2, OmitMaps);
            writer.Bool(3, SurfaceImage);
            writer.Bool(4, OmitSurface);
            writer.Bool(5, Parts);
            writer.Bytes(6, SurfaceFile);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Frame = reader.Message<Frame>(); break;
                case 2: OmitMaps = reader.Bool(); break;
                case 3: SurfaceImage = reader.Bool(); break;
                case 4: OmitSurface = reader.Bool(); break;
                case 5: Parts = reader.Bool(); break;
                case 6: SurfaceFile = reader.Bytes(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The answer to an EstimateRequest.</summary>
    public sealed partial class EstimateResponse : IMessage
    {
        /// <summary>What was found.</summary>
        public Result Result;

        void IMessage.Write(WireWriter writer)
        {
            if (Result != null) writer.Message(1, Result);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Result = reader.Message<Result>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The next frame of a stream.</summary>
    public sealed partial class EstimateStreamRequest : IMessage
    {
        /// <summary>The frame.</summary>
        public Frame Frame;
        /// <summary>Leaves the pressure maps out of this frame's reply.</summary>
        public bool OmitMaps;
        /// <summary>Adds the top-down image, which needs a surface.</summary>
        public bool SurfaceImage;
        /// <summary>As in EstimateRequest. The first frame's value holds.</summary>
        public bool OmitSurface;
        /// <summary>Adds each hand's parts.</summary>
        public bool Parts;
        /// <summary>Adds each hand's forecast.</summary>
        public Intent Forecast;
        /// <summary>Adds hints.</summary>
        public bool Hints;
        /// <summary>As in EstimateRequest. The first frame's value holds.</summary>
        public byte[] SurfaceFile = new byte[0];
        /// <summary>Adds the time of each stage of the work.</summary>
        public bool StageTimes;

        void IMessage.Write(WireWriter writer)
        {
            if (Frame != null) writer.Message(1, Frame);
            writer.Bool(2, OmitMaps);
            writer.Bool(3, SurfaceImage);
            writer.Bool(4, OmitSurface);
            writer.Bool(5, Parts);
            if (Forecast != null) writer.Message(6, Forecast);
            writer.Bool(7, Hints);
            writer.Bytes(8, SurfaceFile);
            writer.Bool(9, StageTimes);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Frame = reader.Message<Frame>(); break;
                case 2: OmitMaps = reader.Bool(); break;
                case 3: SurfaceImage = reader.Bool(); break;
                case 4: OmitSurface = reader.Bool(); break;
                case 5: Parts = reader.Bool(); break;
                case 6: Forecast = reader.Message<Intent>(); break;
                case 7: Hints = reader.Bool(); break;
                case 8: SurfaceFile = reader.Bytes(); break;
                case 9: StageTimes = reader.Bool(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The answer to one EstimateStreamRequest.</summary>
    public sealed partial class EstimateStreamResponse : IMessage
    {
        /// <summary>What was found.</summary>
        public Result Result;

        void IMessage.Write(WireWriter writer)
        {
            if (Result != null) writer.Message(1, Result);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Result = reader.Message<Result>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>What a subscriber wants besides touches.</summary>
    public sealed partial class SubscribeRequest : IMessage
    {
        /// <summary>Leaves out the hands, with their landmarks and peaks.</summary>
        public bool OmitHands;
        /// <summary>Adds the hands' pressure maps.</summary>
        public bool Maps;
        /// <summary>Adds the top-down image. The server needs a surface for it.</summary>
        public bool SurfaceImage;
        /// <summary>Adds each hand's parts.</summary>
        public bool Parts;
        /// <summary>Adds each hand's forecast, of 16 or 30 steps.</summary>
        public uint ForecastSteps;
        /// <summary>Adds hints.</summary>
        public bool Hints;

        void IMessage.Write(WireWriter writer)
        {
            writer.Bool(1, OmitHands);
            writer.Bool(2, Maps);
            writer.Bool(3, SurfaceImage);
            writer.Bool(4, Parts);
            writer.Uint32(5, ForecastSteps);
            writer.Bool(6, Hints);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: OmitHands = reader.Bool(); break;
                case 2: Maps = reader.Bool(); break;
                case 3: SurfaceImage = reader.Bool(); break;
                case 4: Parts = reader.Bool(); break;
                case 5: ForecastSteps = reader.Uint32(); break;
                case 6: Hints = reader.Bool(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>One result from the server's own camera.</summary>
    public sealed partial class SubscribeResponse : IMessage
    {
        /// <summary>What was found. In the first, each touch that was open already is a down.</summary>
        public Result Result;

        void IMessage.Write(WireWriter writer)
        {
            if (Result != null) writer.Message(1, Result);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Result = reader.Message<Result>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>A picture of one hand, to run without a search for hands.</summary>
    public sealed partial class EstimateCropRequest : IMessage
    {
        /// <summary>The crop. Any size other than 448 × 448 pixels is stretched to that.</summary>
        public Frame Frame;

        void IMessage.Write(WireWriter writer)
        {
            if (Frame != null) writer.Message(1, Frame);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: Frame = reader.Message<Frame>(); break;
                default: reader.Skip(); break;
            }
        }
    }

    /// <summary>The answer to an EstimateCropRequest.</summary>
    public sealed partial class EstimateCropResponse : IMessage
    {
        /// <summary>The map, stretched over the whole picture.</summary>
        public PressureMap PressureMap;
        /// <summary>Which fingers are in contact.</summary>
        public Contact Contact;
        /// <summary>One for each patch of contact, in the picture's pixels; the 16 with the most force at most.</summary>
        public List<Peak> Peaks = new List<Peak>();

        void IMessage.Write(WireWriter writer)
        {
            if (PressureMap != null) writer.Message(1, PressureMap);
            if (Contact != null) writer.Message(2, Contact);
            foreach (var item in Peaks) writer.Message(3, item);
        }

        void IMessage.Read(int field, WireReader reader)
        {
            switch (field)
            {
                case 1: PressureMap = reader.Message<PressureMap>(); break;
                case 2: Contact = reader.Message<Contact>(); break;
                case 3: Peaks.Add(reader.Message<Peak>()); break;
                default: reader.Skip(); break;
            }
        }
    }

}
