"""The value of an answer, per row, in plain NumPy. Lower is better, whoever gave it."""

import numpy as np


def _eta(data, fit):
    coef = np.atleast_2d(np.asarray(fit.coef, dtype=float))
    return data["X"] @ coef.T + np.asarray(fit.intercept, dtype=float)


def squares(data, fit, **_):
    eta = _eta(data, fit)
    losses = ((data["y"].reshape(eta.shape) - eta) ** 2).sum(axis=1) / 2
    return np.average(losses, weights=data["weights"])


def ridge(data, fit, alpha, **_):
    return squares(data, fit) + alpha * np.square(fit.coef).sum() / (2 * len(data["y"]))


def lasso(data, fit, alpha, **_):
    return squares(data, fit) + alpha * np.abs(fit.coef).sum()


def cross_entropy(data, fit, C=np.inf, l1_ratio=0.0, **_):
    eta, y = _eta(data, fit), data["y"]
    if eta.shape[1] == 1:
        losses = np.logaddexp(0, (1 - 2 * y) * eta[:, 0])
    else:
        eta -= eta.max(axis=1, keepdims=True)
        losses = np.log(np.exp(eta).sum(axis=1)) - eta[np.arange(len(y)), y]
    penalty = l1_ratio * np.abs(fit.coef).sum() + (1 - l1_ratio) / 2 * np.square(fit.coef).sum()
    return np.average(losses, weights=data["weights"]) + penalty / (C * len(y))


def squared_error(data, predictions, **_):
    """For tables, whose coefficients depend on how each contestant codes the columns."""
    return np.mean((data["y"] - np.asarray(predictions)) ** 2)


def checksum(data, values, **_):
    """For metrics and predictions: answers that differ leave one contestant with a gap."""
    values = np.abs(np.ravel(values))
    return values @ np.linspace(1, 2, values.size)
