"""The activation functions and one-hot coding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from fitline import InputError, one_hot, relu, sigmoid, softmax

Z = np.array([-1e308, -700, -40, -1e-9, 0, 3, 40, 800, 1e308])


def test_the_sigmoid_keeps_its_digits_in_both_tails():
    assert_allclose(sigmoid(Z), special.expit(Z), rtol=1e-14)
    assert sigmoid([-np.inf, np.inf]).tolist() == [0, 1]


def test_a_softmax_of_two_is_the_sigmoid():
    assert_allclose(softmax(np.c_[np.zeros(len(Z)), Z])[:, 1], special.expit(Z), rtol=1e-14)
    assert softmax([[1000, 0], [1000, -np.inf]], axis=0).tolist() == [[0.5, 1], [0.5, 0]]


def test_relu_keeps_what_is_positive():
    assert_array_equal(relu(Z), Z * (Z > 0))


def test_one_hot_follows_the_classes_and_names_a_stranger():
    assert_array_equal(one_hot([2, 0], 4), np.eye(4)[[2, 0]])
    assert one_hot(["a", "b"], ["b", "a"]).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(InputError, match=r"Row 1.*'c'"):
        one_hot(["a", "c"], ["a", "b"])
