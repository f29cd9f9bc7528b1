"""One-hot coding refuses what is not a column of labels."""

import math

import pandas as pd
import pytest

from fitline import InputError, one_hot


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", math.nan], "Row 1: nan is not a label"),
        (["a", None], "Row 1: None is not a label"),
        (pd.Series(["a", None], dtype="string"), "Row 1: <NA> is not a label"),
        ([1, "1"], "Row 1: '1' mixes words and numbers"),
        ([[0, 1], [1, 0]], "one value per row"),
    ],
)
def test_refusal(labels, message):
    with pytest.raises(InputError, match=message):
        one_hot(labels)


def test_a_table_of_one_column_counts_as_that_column():
    assert one_hot(pd.DataFrame({"ill": [True, False]})).tolist() == [[0, 1], [1, 0]]
