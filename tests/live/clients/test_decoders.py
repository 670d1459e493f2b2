"""The TypeScript and C# decoders end on any reply, with a value or their own error."""

import base64
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pvpp._transport import wire
from tests.live.clients.conftest import HERE
from tests.support.commands import program
from tests.support.fuzzing import bounded, damaged_bytes, damaged_message

pytestmark = pytest.mark.fuzz

DECODE = """
import { readFileSync } from "node:fs";
import { ResultSchema } from "./dist/gen/pvpp/v1/pressure_pb.js";
import { decode } from "./dist/messages.js";
import { bins } from "./dist/values.js";

for (const line of readFileSync(0, "utf8").split("\\n").slice(0, -1)) {
  let result;
  try {
    result = decode(ResultSchema, Buffer.from(line, "base64"));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
  }
  result?.hands.forEach((hand) => hand.pressureMap && bins(hand.pressureMap));
  console.log(result ? "read" : "refused");
}
"""


@pytest.fixture(scope="module")
def replies(python_results):
    whole, made = wire.encode_result(python_results[-2]), []

    @settings(bounded, max_examples=4 * bounded.max_examples)
    @given(damaged_message(whole) | damaged_bytes(whole.SerializeToString()) | st.binary())
    def collect(data):
        made.append(data)

    collect()
    return b"".join(base64.b64encode(data) + b"\n" for data in made)


@pytest.mark.parametrize("language", ["typescript", "csharp"])
def test_damaged_replies_are_read_or_refused(language, replies, request, tmp_path):
    if language == "typescript":
        folder = request.getfixturevalue("js_package")
        line = [program("node"), "--max-old-space-size=200", "--input-type=module", "-e", DECODE]
    else:
        request.getfixturevalue("compile_csharp")(HERE / "Decode.cs", f"-out:{tmp_path}/a.exe")
        folder, line = tmp_path, [program("mono"), "--gc-params=max-heap-size=200m", "a.exe"]
    outcomes = subprocess.check_output(line, input=replies, cwd=folder, timeout=300).split()
    assert (len(outcomes), set(outcomes)) == (replies.count(b"\n"), {b"read", b"refused"})
