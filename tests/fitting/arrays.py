import numpy as np

from ufo_jax.fitting.fitters import Labels


def labels_for(right, multi_label=False, fixed=True, folds=None):
    """From each example's marks. Unless given, five folds share each class."""
    sizes = np.array([len(row) for row in right])
    offered = np.arange(sizes.max()) < sizes[:, None]
    full = np.zeros(offered.shape, np.float32)
    full[offered] = np.concatenate(right)
    if folds is None:
        folds = full.cumsum(0)[np.arange(len(full)), full.argmax(1)].astype(int) % 5
    return Labels(full, offered, np.asarray(folds), multi_label, fixed)
