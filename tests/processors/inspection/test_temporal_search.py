"""The search algorithm, on frames that are all black or all white."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.inspection.predicates import FramePredicate
from processors.inspection.temporal_search import TemporalSearch

PICTURES = [np.full((8, 8, 3), level, np.uint8) for level in (0, 255)]


def make_frame_reader(fps, count, lit):
    def read_frames(start, end, every):
        if every:
            numbers = [int((start + step * every) * fps + 1e-6) for step in range(int((end - start) / every) + 1)]
        else:
            numbers = range(int(np.ceil(start * fps - 1e-6)), int(end * fps + 1e-6) + 1)
        return ((number / fps, PICTURES[lit(number)]) for number in numbers if number < count)

    return read_frames


@pytest.mark.slow
@given(st.sampled_from([5, 10, 25, 30]), st.integers(1, 90), st.sampled_from([None, 40, 400]), st.data())
def test_any_interval_of_half_a_second_is_found_to_the_frame(fps, seconds, looks, data):
    count, shortest = fps * seconds, -(-fps // 2)
    first = data.draw(st.integers(0, count - shortest))
    last = data.draw(st.sampled_from([first + shortest - 1, count - 1]) | st.integers(first + shortest - 1, count - 1))
    read_frames = make_frame_reader(fps, count, lambda number: first <= number <= last)

    edges = TemporalSearch(read_frames, FramePredicate(np.any, looks)).search(0, seconds)

    assert edges.intervals == ((first / fps, last / fps),)
    assert (edges.from_start, edges.to_end) == (first == 0, last == count - 1)


def test_partial_view_counts_and_a_distractor_does_not():
    widths = np.zeros(300, int)
    widths[100:200], widths[100:110], widths[20:40] = 60, np.arange(8, 58, 5), 3

    def read_frames(start, end, every):
        for number in range(round(start * 10), min(round(end * 10) + 1, 300), round(every * 10) or 1):
            yield number / 10, np.ones((1, widths[number], 3), np.uint8)

    assert TemporalSearch(read_frames, FramePredicate(np.sum)).search(0, 30).intervals == ((10, 19.9),)


def test_expensive_predicate_stays_within_its_budget_and_reports_its_stride():
    runs = []
    read_frames = make_frame_reader(10, 36_000, lambda number: number // 7 % 2)
    edges = TemporalSearch(
        read_frames, FramePredicate(lambda image: bool(runs.append(image)), max_evaluations=40)
    ).search(0, 3600)
    assert len(runs) == 40 and not edges.intervals and edges.stride >= 36
