import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truelift.reading.codes import encode
from truelift.reading.few_values import code_few_values
from truelift.reading.labels import label_text

ROWS = 5000
TEXT_TYPES = [pa.string(), pa.large_string(), pa.string_view()]
# Labels that begin alike, and end on either side of a word's edge.
LABELS = st.builds(
    lambda size, end: "a" * size + end, st.integers(0, 34), st.text("a\0é", max_size=2)
)


def decoded(column):
    coded = encode(pa.chunked_array([column]), "branch")
    assert len(set(coded.values)) == len(coded.values)
    return [coded.values[code] for code in coded.recode(range(len(coded.values)))]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(LABELS, min_size=1, max_size=8), st.sampled_from(TEXT_TYPES), st.integers(0, 9))
def test_text_labels_come_back_as_they_were(labels, kind, offset):
    common = np.random.default_rng(0).integers(max(len(labels) - 1, 1), size=ROWS)
    values = [*(labels[at] for at in common), labels[-1]]
    assert decoded(pa.array(values, kind)[offset:]) == values[offset:]


@pytest.mark.parametrize("kind", [pa.int8(), pa.int64(), pa.uint64(), *TEXT_TYPES])
def test_a_few_values_need_no_hashing(kind):
    values = [3, 1, 100] * ROWS
    values = list(map(str, values)) if kind in TEXT_TYPES else values
    codes, firsts = code_few_values(pa.array(values, kind)[1:])
    assert (codes.tolist(), firsts) == (([0, 1, 2] * ROWS)[:-1], [0, 1, 2])
    *found, missing = decoded(pa.array([*values, None], kind))
    assert (found, label_text(missing)) == (values, None)
