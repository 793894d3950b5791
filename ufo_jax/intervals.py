"""How far a share of right answers may lie from the true one."""

from statistics import NormalDist


def wilson(share: float, count: float, level: float) -> tuple[float, float]:
    """Wilson's interval, from 0 to 1. Unlike the normal one, it holds near both ends."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (count * share + z**2 / 2) / (count + z**2)
    spread = z * (count * share * (1 - share) + z**2 / 4) ** 0.5 / (count + z**2)
    return max(0.0, min(share, centre - spread)), min(1.0, max(share, centre + spread))
