"""How far scores can be trusted: intervals over seeds, and a paired test between two methods."""

from collections.abc import Sequence

import numpy as np

from mmhar.errors import needs_extra

_RESAMPLES = 9999


def margin_95(values: Sequence[float]) -> float | None:
    """Half the width of Student's 95 % interval for the mean of `values`; None for a single one."""
    if len(values) < 2:
        return None
    with needs_extra("train"):
        from scipy import stats
    return float(stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values)))


def paired_p_value(differences: Sequence[int]) -> float:
    """The two-sided chance of so large a sum, were each difference as likely to have the other sign.

    With differences of 1 and -1 alone, this is McNemar's exact test. Past 13 that are not 0 it is sampled.
    """
    with needs_extra("train"):
        from scipy import stats
    uneven = np.array([one for one in differences if one], float)
    if len(uneven) < 2:
        return 1.0
    test = stats.permutation_test(
        (uneven,), np.sum, permutation_type="samples", n_resamples=_RESAMPLES, batch=500, random_state=0
    )
    return float(test.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values corrected for their number, by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0).tolist()
