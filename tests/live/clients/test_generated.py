"""What is generated is committed, so each must match its source."""

import json
import shutil
import subprocess

import numpy as np
from google.protobuf import json_format

from pvpp._transport import wire
from pvpp.v1 import pressure_pb2 as pb
from tests.support.commands import program, run
from tests.support.shared import REPOSITORY

ROUND_TRIP = """
import { readFileSync } from "node:fs";
import { ResultSchema } from "./dist/gen/pvpp/v1/pressure_pb.js";
import { decode, encode } from "./dist/messages.js";

process.stdout.write(encode(ResultSchema, decode(ResultSchema, readFileSync(0))));
"""


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_the_typescript_messages_are_the_contracts(js_package, tmp_path):
    options = ["target=ts", "import_extension=js"]
    plugin = {"local": f"{js_package}/node_modules/.bin/protoc-gen-es", "out": ".", "opt": options}
    template = json.dumps({"version": "v2", "plugins": [plugin]})
    line = [program("buf"), "generate", "--template", template, "-o", tmp_path]
    subprocess.run(line, cwd=REPOSITORY / "proto", check=True)
    assert contents(tmp_path) == contents(REPOSITORY / "sdk/js/src/gen")


def test_the_csharp_messages_are_the_contracts(tmp_path):
    shutil.copytree(REPOSITORY / "sdk/unity", tmp_path / "sdk/unity")
    committed = contents(tmp_path / "sdk")
    build = [program("buf"), "build", "--as-file-descriptor-set", "-o", tmp_path / "set.binpb"]
    subprocess.run(build, cwd=REPOSITORY / "proto", check=True)
    run("python", REPOSITORY / "proto/generate.py", tmp_path / "set.binpb", tmp_path / "sdk")
    assert contents(tmp_path / "sdk") == committed


def test_the_viewers_scripts_are_built_from_todays_source(js_package):
    built = contents(js_package / "static")
    assert len(built) == 2
    assert built.items() <= contents(REPOSITORY / "runtime/pvpp_runtime/server/web/static").items()


def test_typescripts_plain_objects_keep_every_value_and_skip_a_newer_servers_fields(
    js_package, python_results
):
    result = wire.encode_result(python_results[-2])
    result.capture_time_ns, result.frame_number = -(2**61) - 1, 2**52 + 1
    result.surface_image.pressure_map.CopyFrom(wire.encode_map(np.zeros(2**20, np.uint8)))
    result.hands[0].forecast.landmarks.extend([0.5, -2, 1e9])
    newer = b"\xf8\x07\x96\x01" + b"\xfa\x07\x02hi" + b"\xfd\x07four"  # Field 127, in three kinds.
    line = [program("node"), "--input-type=module", "-e", ROUND_TRIP]
    back = subprocess.check_output(line, input=result.SerializeToString() + newer, cwd=js_package)
    assert json_format.MessageToDict(pb.Result.FromString(back)) == json_format.MessageToDict(
        result
    )
