// Protobuf's encoding, for the kinds of field that proto/ uses. Unity's platforms are little-endian.

using System;
using System.Collections.Generic;
using System.IO;
using System.Text;

namespace Pvpp
{
    internal interface IMessage
    {
        void Write(WireWriter writer);
        void Read(int field, WireReader reader);
    }

    internal enum WireType { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 }

    internal sealed class WireWriter
    {
        readonly MemoryStream stream = new MemoryStream();

        public static byte[] Encode(IMessage message)
        {
            var writer = new WireWriter();
            message.Write(writer);
            return writer.stream.ToArray();
        }

        public void Uint64(int field, ulong value) { Tag(field, WireType.Varint); Varint(value); }
        public void Uint32(int field, uint value) => Uint64(field, value);
        public void Int64(int field, long value) => Uint64(field, unchecked((ulong)value));
        public void Bool(int field, bool value) => Uint64(field, value ? 1UL : 0UL);
        public void Float(int field, float value) { Tag(field, WireType.Fixed32); Raw(BitConverter.GetBytes(value)); }
        public void Double(int field, double value) { Tag(field, WireType.Fixed64); Raw(BitConverter.GetBytes(value)); }
        public void Bytes(int field, byte[] value) { Tag(field, WireType.Sized); Varint((ulong)value.Length); Raw(value); }
        public void String(int field, string value) => Bytes(field, Encoding.UTF8.GetBytes(value));
        public void Message(int field, IMessage value) => Bytes(field, Encode(value));

        void Tag(int field, WireType type) => Varint((ulong)(field << 3 | (int)type));
        void Raw(byte[] bytes) => stream.Write(bytes, 0, bytes.Length);

        void Varint(ulong value)
        {
            for (; value >= 128; value >>= 7) stream.WriteByte((byte)(value & 127 | 128));
            stream.WriteByte((byte)value);
        }
    }

    internal sealed class WireReader
    {
        readonly byte[] bytes;
        int offset, end;
        WireType type;

        WireReader(byte[] bytes) { this.bytes = bytes; end = bytes.Length; }

        public static T Decode<T>(byte[] bytes) where T : IMessage, new() => new WireReader(bytes).Fields<T>();

        public uint Uint32() => (uint)Uint64();
        public long Int64() => unchecked((long)Uint64());
        public bool Bool() => Uint64() != 0;
        public float Float() => BitConverter.ToSingle(bytes, Take(4));
        public double Double() => BitConverter.ToDouble(bytes, Take(8));
        public string String() => Encoding.UTF8.GetString(Bytes());

        public ulong Uint64()
        {
            ulong value = 0;
            for (int shift = 0; ; shift += 7)
            {
                byte next = bytes[Take(1)];
                value |= (ulong)(next & 127) << shift;
                if (next < 128) return value;
            }
        }

        public byte[] Bytes()
        {
            var value = new byte[Length()];
            Array.Copy(bytes, Take(value.Length), value, 0, value.Length);
            return value;
        }

        public T Message<T>() where T : IMessage, new()
        {
            int outer = end, length = Length();
            end = offset + length;
            T message = Fields<T>();
            end = outer;
            return message;
        }

        public void Many<T>(List<T> into, Func<T> read)
        {
            int length = type == WireType.Sized ? Length() : 1;
            for (int stop = offset + length; offset < stop; ) into.Add(read());
        }

        /// <summary>Passes over a field that a newer server added.</summary>
        public void Skip()
        {
            if (type == WireType.Varint) Uint64();
            else Take(type == WireType.Sized ? Length() : type == WireType.Fixed32 ? 4 : 8);
        }

        T Fields<T>() where T : IMessage, new()
        {
            var message = new T();
            while (offset < end)
            {
                uint tag = Uint32();
                type = (WireType)(tag & 7);
                message.Read((int)(tag >> 3), this);
            }
            return message;
        }

        int Length() => Within(Uint64());

        int Take(int count)
        {
            offset += Within((ulong)count);
            return offset - count;
        }

        int Within(ulong count)
        {
            if (count > (ulong)(end - offset)) throw new PvppException("INTERNAL", "A message is cut short.");
            return (int)count;
        }
    }
}
