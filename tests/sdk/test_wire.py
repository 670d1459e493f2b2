import subprocess

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Frame, InvalidFrameError, ServerError
from pvpp._transport import wire
from pvpp._transport.requests import decode_frame, frame_request, split_pixels
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1 import viewer_pb2
from tests.support.commands import program
from tests.support.shared import REPOSITORY


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 1e-4, 0.01, 1]))
def test_any_map_survives_the_wire(seed, density):
    rng = np.random.default_rng(seed)
    bins = rng.integers(0, 9, (448, 448), np.uint8) * (rng.random((448, 448)) < density)
    sent = pb.PressureMap.FromString(wire.encode_map(bins).SerializeToString())
    np.testing.assert_array_equal(wire.decode_map(sent), bins)


def test_two_of_the_busiest_maps_fit_in_grpcs_default_message():
    restless = np.resize(np.uint8([1, 2]), (448, 448))
    assert 2 * wire.encode_map(restless).ByteSize() < 2**20


@pytest.mark.parametrize(
    ("bins", "lengths"), [(b"", []), (b"\0", [2**32 - 1]), (b"\0\1", [448**2]), (b"\x09", [448**2])]
)
def test_a_malformed_map_is_refused(bins, lengths):
    with pytest.raises(ServerError):
        wire.decode_map(pb.PressureMap(run_bins=bins, run_lengths=lengths))


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3), st.integers(0, 16))
def test_a_raw_frame_is_accepted_only_if_it_adds_up(width, height, pixel_format, pixels):
    raw = pb.RawImage(width=width, height=height, format=pixel_format, data=bytes(3 * pixels))
    if 0 < width * height == pixels and pixel_format in (1, 2):
        assert decode_frame(pb.Frame(raw=raw)).content.pixels.shape == (height, width, 3)
    else:
        with pytest.raises(InvalidFrameError):
            decode_frame(pb.Frame(raw=raw))


@given(st.integers(1, 900), st.integers(1, 900), st.sampled_from([None, 0, -5]), st.booleans())
def test_a_raw_request_parses_to_what_protobuf_itself_would_send(width, height, time_ns, omit_maps):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)[::-1, :, ::-1]
    frame = Frame.bgr(pixels, capture_time_ns=time_ns)
    data = frame_request(pb.EstimateRequest, frame, ResultOptions(maps=not omit_maps))
    raw = pb.RawImage(width=width, height=height, format="PIXEL_FORMAT_BGR", data=pixels.tobytes())
    expected = pb.EstimateRequest(
        frame={"raw": raw, "capture_time_ns": time_ns}, omit_maps=omit_maps
    )
    assert pb.EstimateRequest.FromString(data) == expected
    assert decode_frame(expected.frame).capture_time_ns == time_ns
    rest, split_off = split_pixels(data)
    assert split_off.obj is data
    received = decode_frame(pb.EstimateRequest.FromString(rest).frame, split_off)
    np.testing.assert_array_equal(received.content.pixels, pixels)
    from_other_client = expected.SerializeToString()
    assert split_pixels(from_other_client) == (from_other_client, None)


def test_pixels_have_the_same_place_in_every_request():
    kinds = pb.EstimateRequest, pb.EstimateStreamRequest, pb.EstimateCropRequest
    assert len({kind.FRAME_FIELD_NUMBER for kind in kinds}) == 1


def test_the_contract_passes_buf_lint():
    lint = subprocess.run([program("buf"), "lint"], cwd=REPOSITORY / "proto", capture_output=True)
    assert lint.returncode == 0, lint.stdout


def test_the_stubs_were_generated_from_the_contract_as_it_stands():
    build = [
        program("buf"),
        "build",
        "--as-file-descriptor-set",
        "--exclude-source-info",
        "-o",
        "-",
    ]
    image = subprocess.check_output(build, cwd=REPOSITORY / "proto")
    contracts = FileDescriptorSet.FromString(image).file
    for contract, stubs in zip(contracts, (pb, viewer_pb2), strict=True):
        for field in (field for message in contract.message_type for field in message.field):
            field.ClearField("json_name")
        assert contract == FileDescriptorProto.FromString(stubs.DESCRIPTOR.serialized_pb)
