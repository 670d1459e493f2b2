"""Writes the C# messages from a descriptor set, and Unity's .meta files.

The stock generator's code needs a runtime library, which a Unity project would have to carry as
DLLs that clash with other packages'. Ours needs a page of code.

python proto/generate.py DESCRIPTORS SDK_FOLDER
"""

import hashlib
import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

HEADER = "// Generated from proto/ by `make proto`. Don't edit."
CSHARP_SCALARS = {"int64": "long", "uint64": "ulong", "uint32": "uint", "bytes": "byte[]"}
CSHARP_NAMES = {"Action": "IntentAction"}  # A script has System.Action already.
MESSAGES, ENUMS, FIELDS = 4, 5, 2  # Steps in the path to a comment.

Field = FieldDescriptorProto


def kind_of(field: Field) -> str:
    return field.type_name.split(".")[-1] or Field.Type.Name(field.type)[5:].lower()


def is_repeated(field: Field) -> bool:
    return field.label == Field.LABEL_REPEATED


def can_be_absent(field: Field) -> bool:
    is_message = field.type == Field.TYPE_MESSAGE
    return not is_repeated(field) and (is_message or field.HasField("oneof_index"))


def pascal(name: str) -> str:
    return name.title().replace("_", "")


def value_names(enum: EnumDescriptorProto) -> list[str]:
    assert [value.number for value in enum.value] == list(range(len(enum.value)))
    words = len(re.findall("[A-Z]", enum.name))
    return ["_".join(value.name.split("_")[words:]).lower() for value in enum.value]


def comment(file: FileDescriptorProto, *path: int) -> str:
    found = next(each for each in file.source_code_info.location if tuple(each.path) == path)
    return " ".join(found.leading_comments.split())


def csharp(file: FileDescriptorProto) -> Iterator[str]:
    def summary(*path: int) -> str:
        return f"/// <summary>{html.escape(comment(file, *path), quote=False)}</summary>"

    yield from (HEADER, "", "using System.Collections.Generic;", "", "namespace Pvpp\n{")
    for index, enum in enumerate(file.enum_type):
        yield f"    {summary(ENUMS, index)}"
        name = CSHARP_NAMES.get(enum.name, enum.name)
        yield f"    public enum {name} {{ {', '.join(map(pascal, value_names(enum)))} }}\n"
    for index, message in enumerate(file.message_type):
        yield f"    {summary(MESSAGES, index)}"
        yield f"    public sealed partial class {message.name} : IMessage\n    {{"
        for place, field in enumerate(message.field):
            yield f"        {summary(MESSAGES, index, FIELDS, place)}"
            yield f"        public {csharp_member(field)};"
        yield from (f"        {line}".rstrip() for line in csharp_methods(message))
        yield "    }\n"
    yield "}"


def csharp_member(field: Field) -> str:
    kind, name = kind_of(field), pascal(field.name)
    shown = (CSHARP_SCALARS | CSHARP_NAMES).get(kind, kind)
    if is_repeated(field):
        return f"List<{shown}> {name} = new List<{shown}>()"
    if can_be_absent(field):
        return f"{shown}{'?' * is_value_type(field)} {name}"
    return f"{shown} {name}" + {"string": ' = ""', "bytes": " = new byte[0]"}.get(kind, "")


def is_value_type(field: Field) -> bool:
    return field.type not in (Field.TYPE_MESSAGE, Field.TYPE_STRING, Field.TYPE_BYTES)


def csharp_methods(message: DescriptorProto) -> Iterator[str]:
    writes, reads = [], []
    for field in message.field:
        kind, name, number = kind_of(field), pascal(field.name), field.number
        value = name + ".Value" * (can_be_absent(field) and is_value_type(field))
        value = "item" if is_repeated(field) else value
        if field.type == Field.TYPE_MESSAGE:
            write, read = f"Message({number}, {value})", f"reader.Message<{kind}>()"
        elif field.type == Field.TYPE_ENUM:
            write = f"Uint32({number}, (uint){value})"
            read = f"({CSHARP_NAMES.get(kind, kind)})reader.Uint32()"
        else:
            write, read = f"{pascal(kind)}({number}, {value})", f"reader.{pascal(kind)}()"
        if is_repeated(field):
            writes.append(f"foreach (var item in {name}) writer.{write};")
            packed = f"reader.Many({name}, reader.{pascal(kind)})"
            read = packed if is_value_type(field) else f"{name}.Add({read})"
        else:
            writes.append(f"if ({name} != null) " * can_be_absent(field) + f"writer.{write};")
            read = f"{name} = {read}"
        reads.append(f"    case {number}: {read}; break;")
    yield from (
        "",
        "void IMessage.Write(WireWriter writer)",
        "{",
        *(f"    {w}" for w in writes),
        "}",
    )
    yield from ("", "void IMessage.Read(int field, WireReader reader)", "{")
    body = ("switch (field)", "{", *reads, "    default: reader.Skip(); break;", "}")
    yield from (*(f"    {line}" for line in body), "}")


def write_metas(package: Path) -> None:
    """Unity ignores a file of a package from git unless its .meta comes with it."""
    for path in package.rglob("*"):
        if path.suffix != ".meta":
            guid = hashlib.sha256(f"pvpp/{path.relative_to(package).as_posix()}".encode())
            text = f"fileFormatVersion: 2\nguid: {guid.hexdigest()[:32]}\n"
            Path(f"{path}.meta").write_text(text + "folderAsset: yes\n" * path.is_dir())


def main(descriptors: Path, sdk: Path) -> None:
    pressure, _ = FileDescriptorSet.FromString(descriptors.read_bytes()).file
    (sdk / "unity/Runtime/Messages.cs").write_text(
        "\n".join(csharp(pressure)) + "\n", encoding="utf-8"
    )
    write_metas(sdk / "unity")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
