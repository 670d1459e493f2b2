/** Protobuf's encoding, for the kinds of field that proto/ uses. */

type Field = [name: string, kind: string, rule: "one" | "maybe" | "many"];
export type Schema = Record<string, { values?: string[]; fields?: Record<number, Field> }>;

export interface Method<Request, Response> {
  path: string;
  takes: string;
  gives: string;
  /** Never set: it only carries the types. */
  types?: [Request, Response];
}

/** A message in which any field may be left out. */
export type Init<T> = T extends Uint8Array | string | number | bigint | boolean | undefined
  ? T
  : T extends (infer Item)[]
    ? Init<Item>[]
    : { [Name in keyof T]?: Init<T[Name]> };

const VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5;
const ZERO: Record<string, unknown> = { int64: 0n, bool: false, string: "", bytes: new Uint8Array() };

export function encode(schema: Schema, type: string, message: object): Uint8Array<ArrayBuffer> {
  const parts = partsOf(schema, type, message);
  const bytes = new Uint8Array(lengthOf(parts));
  parts.reduce((offset, part) => (bytes.set(part, offset), offset + part.length), 0);
  return bytes;
}

/** Gives the pieces unjoined, so that a frame's pixels are copied once. */
function partsOf(schema: Schema, type: string, message: object): Uint8Array[] {
  return Object.entries(schema[type].fields!).flatMap(([number, [name, kind, rule]]) => {
    const given = (message as Record<string, unknown>)[name];
    const values = given == null ? [] : rule === "many" ? (given as unknown[]) : [given];
    return values.flatMap((value) => {
      const [wire, ...parts] = valueParts(schema, kind, value);
      const length = wire === SIZED ? [varint(lengthOf(parts))] : [];
      return [varint(Number(number) * 8 + wire), ...length, ...parts];
    });
  });
}

function valueParts(schema: Schema, kind: string, value: unknown): [number, ...Uint8Array[]] {
  const { fields, values } = schema[kind] ?? {};
  if (fields) return [SIZED, ...partsOf(schema, kind, value as object)];
  if (values) return [VARINT, varint(Math.max(values.indexOf(value as string), 0))];
  if (kind === "bytes") return [SIZED, value as Uint8Array];
  if (kind === "string") return [SIZED, new TextEncoder().encode(value as string)];
  if (kind !== "float" && kind !== "double") return [VARINT, varint(value as number)];
  const view = new DataView(new ArrayBuffer(kind === "float" ? 4 : 8));
  view[kind === "float" ? "setFloat32" : "setFloat64"](0, value as number, true);
  return [kind === "float" ? FIXED32 : FIXED64, new Uint8Array(view.buffer)];
}

function varint(value: number | bigint | boolean): Uint8Array {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}

function lengthOf(parts: Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

/** Fields that a newer server added are skipped. Throws a RangeError if `bytes` are cut short. */
export function decode<Message>(schema: Schema, type: string, bytes: Uint8Array): Message {
  const fields = schema[type].fields!;
  const message: Record<string, any> = {};
  for (const [name, kind, rule] of Object.values(fields)) {
    if (rule !== "maybe") message[name] = rule === "many" ? [] : (schema[kind]?.values?.[0] ?? ZERO[kind] ?? 0);
  }
  for (const reader = new Reader(bytes); !reader.done; ) {
    const tag = Number(reader.varint());
    const [wire, field] = [tag & 7, fields[tag >> 3]];
    const raw = reader.value(wire);
    if (!field) continue;
    const [name, kind, rule] = field;
    if (rule !== "many") message[name] = convert(schema, kind, raw);
    else if (wire !== SIZED || schema[kind]?.fields) message[name].push(convert(schema, kind, raw));
    else for (const packed = new Reader(raw as Uint8Array); !packed.done; ) {
      message[name].push(convert(schema, kind, packed.value(kind === "float" ? FIXED32 : VARINT)));
    }
  }
  return message as Message;
}

function convert(schema: Schema, kind: string, raw: bigint | Uint8Array): unknown {
  const { fields, values } = schema[kind] ?? {};
  if (typeof raw === "bigint") {
    if (values) return values[Number(raw)] ?? values[0];
    return kind === "int64" ? BigInt.asIntN(64, raw) : kind === "bool" ? raw !== 0n : Number(raw);
  }
  if (fields) return decode(schema, kind, raw);
  if (kind === "bytes") return raw;
  if (kind === "string") return new TextDecoder().decode(raw);
  const view = new DataView(raw.buffer, raw.byteOffset, raw.length);
  return kind === "float" ? view.getFloat32(0, true) : view.getFloat64(0, true);
}

class Reader {
  private offset = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get done(): boolean {
    return this.offset >= this.bytes.length;
  }

  value(wire: number): bigint | Uint8Array {
    if (wire === VARINT) return this.varint();
    const length = wire === SIZED ? Number(this.varint()) : wire === FIXED32 ? 4 : 8;
    if (this.offset + length > this.bytes.length) throw new RangeError("A message is cut short.");
    return this.bytes.subarray(this.offset, (this.offset += length));
  }

  varint(): bigint {
    for (let value = 0n, shift = 0n; !this.done && shift < 70n; shift += 7n) {
      const byte = this.bytes[this.offset++];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new RangeError("A message is cut short.");
  }
}
