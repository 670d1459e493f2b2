import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp_runtime.bundle.bins import bins_from_logits

torch = pytest.importorskip("torch")


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 3, 6, 9, 100]))
def test_upsampling_only_near_pressure_equals_upsampling_everywhere(seed, emptiness):
    logits = np.random.default_rng(seed).normal(0, 2, (9, 112, 112)).astype(np.float32)
    logits[0] += emptiness
    dense = torch.nn.UpsamplingBilinear2d(scale_factor=4)(torch.from_numpy(logits)[None].double())
    chosen = np.take_along_axis(dense[0].numpy(), bins_from_logits(logits)[None].astype(int), 0)
    np.testing.assert_allclose(chosen[0], dense[0].amax(dim=0), atol=1e-4)
