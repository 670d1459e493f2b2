"""Colour profiles. Pressure shows as a slight change of colour, and phones save in Display P3."""

import io
import itertools
from functools import lru_cache

import numpy as np
import PIL.Image
from PIL import ImageCms

_MAX_PROFILE_BYTES = 2**22
_SWATCHES = np.array([list(itertools.product((30, 120, 220), repeat=3))], np.uint8)


def transform_to_srgb(picture: PIL.Image.Image) -> ImageCms.ImageCmsTransform | None:
    """Return none if it would change nothing. As in a viewer, a damaged profile is passed over."""
    profile = picture.info.get("icc_profile")
    if not isinstance(profile, bytes) or len(profile) > _MAX_PROFILE_BYTES:
        return None
    return _transform(profile, picture.mode if picture.mode in ("CMYK", "L") else "RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    # sRGB goes by many names, and a wider gamut's can start with "sRGB".
    swatches = PIL.Image.fromarray(_SWATCHES).convert(mode)
    change = np.asarray(transform.apply(swatches), int) - np.asarray(swatches.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
