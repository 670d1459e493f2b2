"""Contact labels, and how the name of an action gives one."""

import re
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from pvpp import Finger
from pvpp.results import FINGERS

Label = NDArray[np.float32]
"""The five fingers and high force, in the order of `pvpp.Contact`: 1, 0 or UNKNOWN."""

UNKNOWN = -1.0
NO_LABEL: Label = np.full(len(FINGERS) + 1, UNKNOWN, np.float32)

PRESSING: dict[str, tuple[Finger, ...]] = {
    **{finger: (finger,) for finger in FINGERS},
    "index-and-thumb": ("thumb", "index"),
    "index-and-middle": ("index", "middle"),
    "fingers": FINGERS,
    "grasp_all-fingers": FINGERS,
    "grasp_index": ("thumb", "index"),
}
"""The fingers that press, by how an action's name starts."""

LOW_FORCE_N, HIGH_FORCE_N = 3.6, 19.6
"""How hard the paper's participants pressed, on average, when told "low" and "high"."""


def label(fingers: Collection[Finger], high_force: float) -> Label:
    return np.array([*(finger in fingers for finger in FINGERS), high_force], np.float32)


def shows_touch(contact: Label) -> bool:
    return bool(contact[: len(FINGERS)].max() > 0)


def named_fingers(action: str) -> tuple[Finger, ...]:
    """Return the fingers that a lower-case prompt starts by naming, whether they press or hover."""
    start = max((start for start in PRESSING if action.startswith(start)), key=len, default=None)
    return PRESSING[start] if start else ()


def is_in_turn(action: str) -> bool:
    """Say whether the prompt's fingers press one by one, so that no frame shows its whole label."""
    return "onebyone" in action.casefold()


def label_of_action(action: str) -> Label | None:
    """Return what a prompt such as `index_press_high` says, or None if it names no finger."""
    name = action.casefold().replace(" ", "_")
    words = set(re.findall("[a-z]+", name))
    force = 0 if "low" in words else 1 if "high" in words else UNKNOWN
    if "no-contact" in name:
        return label((), force)
    fingers = named_fingers(name)
    return label(fingers, UNKNOWN if is_in_turn(action) else force) if fingers else None
