/**
 * The contract's messages as plain objects, over protobuf-es: enums are lower-case strings, counts
 * are numbers, and the fields of a oneof stand beside the others.
 */

import { create, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import type { DescField, DescMessage, Message, MessageShape } from "@bufbuild/protobuf";

import * as pb from "./gen/pvpp/v1/pressure_pb.js";

export { PressureService } from "./gen/pvpp/v1/pressure_pb.js";
export { ViewerService } from "./gen/pvpp/v1/viewer_pb.js";

export type PixelFormat = Lowercase<keyof typeof pb.PixelFormat>;
export type Side = Lowercase<keyof typeof pb.Side>;
export type Finger = Lowercase<keyof typeof pb.Finger>;
export type Phase = Lowercase<keyof typeof pb.Phase>;
export type Action = Lowercase<keyof typeof pb.Action>;

/** The fields whose type can't be told from protobuf-es's, by name. */
interface Named { format: PixelFormat; side: Side; finger: Finger; phase: Phase; action: Action; captureTimeNs: bigint }

export type Plain<T> = T extends pb.Frame ? Frame
  : T extends bigint ? number
  : T extends (infer Item)[] ? Plain<Item>[]
  : T extends Message ? { [Name in keyof T as Exclude<Name, `$${string}`>]: Name extends keyof Named ? Named[Name] : Plain<T[Name]> }
  : T;

/** A message in which any field may be left out. */
export type Init<T> = T extends Uint8Array | string | number | bigint | boolean | undefined ? T
  : T extends (infer Item)[] ? Init<Item>[]
  : { [Name in keyof T]?: Init<T[Name]> };

export interface Frame { raw?: RawImage; encoded?: Uint8Array; captureTimeNs?: bigint }
export type RawImage = Plain<pb.RawImage>;
export type Point = Plain<pb.Point>;
export type Box = Plain<pb.Box>;
export type PressureMap = Plain<pb.PressureMap>;
export type Contact = Plain<pb.Contact>;
export type Peak = Plain<pb.Peak>;
export type Touch = Plain<pb.Touch>;
export type SurfaceImage = Plain<pb.SurfaceImage>;
export type StageTimes = Plain<pb.StageTimes>;
export type HandParts = Plain<pb.HandParts>;
export type Intent = Plain<pb.Intent>;
export type Forecast = Plain<pb.Forecast>;
export type Hint = Plain<pb.Hint>;
export type Hand = Plain<pb.Hand>;
export type Result = Plain<pb.Result>;
export type Info = Plain<pb.Info>;
export type EstimateCropResponse = Plain<pb.EstimateCropResponse>;

type Fields = Record<string, unknown>;

export function encode<Schema extends DescMessage>(schema: Schema, plain: Init<Plain<MessageShape<Schema>>>): Uint8Array<ArrayBuffer> {
  return toBinary(schema, toMessage(schema, plain as Fields) as MessageShape<Schema>);
}

export function decode<Schema extends DescMessage>(schema: Schema, bytes: Uint8Array): Plain<MessageShape<Schema>> {
  return toPlain(schema, fromBinary(schema, bytes)) as Plain<MessageShape<Schema>>;
}

function toMessage(schema: DescMessage, plain: Fields): Message {
  const message: Fields = create(schema);
  for (const field of schema.fields.filter(({ localName }) => plain[localName] != null)) {
    const value = converted(field, plain[field.localName], (item) =>
      field.message ? toMessage(field.message, item as Fields)
      : field.enum ? (field.enum.values.find(({ localName }) => localName.toLowerCase() === item)?.number ?? 0)
      : item);
    if (field.oneof) message[field.oneof.localName] = { case: field.localName, value };
    else message[field.localName] = value;
  }
  return message as Message;
}

function toPlain(schema: DescMessage, message: Fields): Fields {
  const plain: Fields = {};
  for (const field of schema.fields.filter(({ localName }) => message[localName] !== undefined)) {
    plain[field.localName] = converted(field, message[field.localName], (item) =>
      field.message ? toPlain(field.message, item as Fields)
      : field.enum ? (field.enum.value[item as number] ?? field.enum.values[0]).localName.toLowerCase()
      : field.scalar === ScalarType.UINT64 ? Number(item)
      : item);
  }
  return plain;
}

function converted(field: DescField, value: unknown, convert: (item: unknown) => unknown): unknown {
  return field.fieldKind === "list" ? Array.from(value as unknown[], convert) : convert(value);
}
