import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Box, Contact, Hand, LimitExceededError, Result, Touch
from pvpp._transport.mailbox import MAX_WAITING_RESULTS, Mailbox
from tests.support.live import open_touches

HAND = Hand(0, "left", Box(0, 0, 1, 1), np.zeros((21, 2)), Contact(*[0] * 5), (), np.zeros((1, 1)))


def results_of(pressed):
    """One finger that is down in the frames where `pressed` is true."""
    touch_id = -1
    for number, (before, now) in enumerate(zip([False, *pressed], pressed, strict=False)):
        touch_id += now and not before
        phase = "move" if before and now else "down" if now else "up"
        touches = (Touch(touch_id, 0, "index", phase, 0, 0, 1),) * (before or now)
        yield Result(number, number, 1, 1, (HAND,), touches)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), st.integers(0, 5))
def test_a_reader_at_any_pace_hears_each_down_and_up_and_can_count_the_rest(steps, joins_at):
    pressed, reads = zip(*steps, strict=True)
    sent = list(results_of(pressed))[joins_at:]
    mailbox, heard = Mailbox(), []
    for result, reading in zip(sent, reads, strict=False):
        mailbox.put(result)
        heard += [next(mailbox)] if reading else []
    mailbox.end()
    heard += mailbox
    assert open_touches(heard) == set()
    pressing = {t.id for result in sent for t in result.touches if t.phase != "up"}
    assert {t.id for result in heard for t in result.touches} == pressing
    assert sum(1 + r.dropped_frames for r in heard if not r.end_of_stream) == len(sent)


def test_only_the_newest_result_keeps_its_maps():
    mailbox = Mailbox()
    for result in results_of([True] * 50 + [False] * 50):
        mailbox.put(result)
    mailbox.end()
    kept = [(r.frame_number, r.hands[0].pressure_bins is not None) for r in mailbox]
    assert kept == [(0, False), (50, False), (99, True)]


def test_a_reader_that_never_reads_is_cut_off_with_no_touch_left_open():
    mailbox, heard = Mailbox(), []
    for result in results_of([True, False, True] * 5000):
        mailbox.put(result)
    with pytest.raises(LimitExceededError):
        heard.extend(mailbox)
    assert open_touches(heard) == set()
    assert len(heard) <= MAX_WAITING_RESULTS + 1
