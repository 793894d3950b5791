"""Ridge regression in closed form, with each fold's held-out predictions.

Axes: N rows, F features, C targets.
"""

import numpy as np

PENALTY = 0.3  # For rows of length 1
_INTERCEPT = 1e4  # Its prior variance, which leaves it free


def ridge(
    features: np.ndarray, targets: np.ndarray, folds: np.ndarray, penalty: float = PENALTY
) -> tuple[np.ndarray, np.ndarray]:
    """The weights [C, F], and each row's prediction [N, C] by the weights solved without its fold.

    Features and targets are centred. It solves the smaller of two systems, N × N or F × F, so its
    time is at most linear in N.
    """
    rows, width = features.shape
    held_out = np.zeros(targets.shape)
    groups = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    if rows <= width:
        # So few centred rows give a fold's labels away, unless each solve has its own intercept.
        inverse = np.linalg.inv(features @ features.T + (penalty * np.eye(rows) + _INTERCEPT))
        dual = inverse @ targets
        for held in groups if len(groups) > 1 else ():
            errors = np.linalg.solve(inverse[np.ix_(held, held)], dual[held])
            held_out[held] = targets[held] - errors - np.delete(targets, held, 0).mean(0)
        return dual.T.astype(np.float32) @ features, held_out
    parts = [(features[held], targets[held].astype(np.float32)) for held in groups]
    grams, products = [x.T @ x for x, _ in parts], [x.T @ y for x, y in parts]
    gram, product = sum(grams, penalty * np.eye(width)), sum(products)
    for held, own_gram, own_product in zip(groups, grams, products, strict=True):
        held_out[held] = features[held] @ np.linalg.solve(gram - own_gram, product - own_product)
    return np.linalg.solve(gram, product).T.astype(np.float32), held_out
