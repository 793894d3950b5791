"""Table 1 and Figure 4 of Yin et al. 2020: RoBERTa-large, test splits, steps chosen on dev."""

TASKS = {"rte": "RTE", "scitail": "SciTail", "mctest": "MCTest", "gap": "GAP F1"}
# (method, k) → the mean for each of TASKS. k is 0 without training, and −1 for all the data.
TABLE_1 = {
    ("majority", 0): (50.16, 60.40, 25.00, 50.00),
    ("zero_shot", 0): (83.36, 81.70, 58.00, 61.76),
    ("target_only", 1): (50.02, 48.14, 25.31, 51.14),
    ("protonet", 1): (79.17, 75.13, 68.67, 61.91),
    ("stilts", 1): (83.86, 81.64, 63.20, 64.31),
    ("ufo", 1): (84.76, 83.73, 71.70, 74.20),
    ("target_only", 3): (50.34, 46.41, 25.33, 50.32),
    ("protonet", 3): (81.89, 80.01, 67.90, 63.71),
    ("stilts", 3): (84.02, 81.73, 65.28, 64.66),
    ("ufo", 3): (85.06, 83.71, 73.06, 74.73),
    ("target_only", 5): (50.20, 49.24, 24.50, 50.18),
    ("protonet", 5): (81.89, 81.48, 67.50, 73.22),
    ("stilts", 5): (84.15, 82.26, 66.10, 68.25),
    ("ufo", 5): (84.84, 84.82, 73.30, 74.59),
    ("target_only", 10): (50.53, 57.09, 25.28, 52.55),
    ("protonet", 10): (82.12, 81.83, 68.48, 73.28),
    ("stilts", 10): (84.08, 82.26, 67.93, 71.08),
    ("ufo", 10): (85.28, 86.19, 74.23, 77.58),
    ("target_only", -1): (79.98, 95.55, 80.47, 90.20),
    ("stilts", -1): (86.26, 95.05, 82.60, 89.26),
}
# method → GAP's F1 with 10%, 20%, … of its training set, a mean of three seeds. The paper only
# draws these; the numbers are in the authors' scripts, under Non-Entail-Approach/.
FIGURE_4 = {
    "target_only": (60.18, 66.81, 77.48, 88.51, 89.55, 89.43, 90.04, 89.95, 89.82, 90.29),
    "spans": (66.88, 74.39, 83.76, 83.40, 86.17, 86.08, 87.85, 89.10, 90.21, 90.78),
}


def paper_score(task: str, method: str, k: int) -> float | None:
    return dict(zip(TASKS, TABLE_1.get((method, k), ()), strict=False)).get(task)
