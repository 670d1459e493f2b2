"""What can be wrong with a camera's view, and what to do about it."""

from typing import Literal

Alert = Literal["dark", "blurred", "hand_too_small", "camera_moved"]

REMEDIES: dict[Alert, str] = {
    "dark": "The picture is too dark. Add light, raise the exposure, or uncover the lens.",
    "blurred": (
        "The picture shows no sharp detail. Uncover and clean the lens, and focus on the surface."
    ),
    "hand_too_small": (
        "The hand is too small in the picture. Move the camera closer, or raise its resolution."
    ),
    "camera_moved": (
        "The camera has moved, so there are no touches on the surface. If this lasts, put the "
        "camera back, or calibrate again."
    ),
}
