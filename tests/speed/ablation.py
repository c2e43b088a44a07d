"""How well `ablate` finds the sections that matter, against leaving out one at a time.

Run `python tests/speed/ablation.py`. Exits 1 if a target is missed. Two or three sections matter
in each world, and the rest do nothing.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmaker.ablation import effects, plans
from benchmaker.analysis.permutation import benjamini_hochberg

FOUND = 0.9
FALSE_FINDS = 0.1
FEWER_CALLS = 4

# What the sections add to a pass rate, and the true sign of the first three.
WORLDS = {
    "additive": (lambda has: 0.15 * has[..., :3].sum(axis=-1), [1, 1, 1]),
    "redundant": (lambda has: 0.3 * (has[..., 0] | has[..., 1]), [1, 1, 0]),
    "joint": (lambda has: 0.3 * (has[..., 0] & has[..., 1]), [1, 1, 0]),
    "harmful": (lambda has: 0.15 * (1 + has[..., 0] - has[..., 1]), [1, -1, 0]),
    "nothing": (lambda has: 0.2 + 0 * has[..., 0], [0, 0, 0]),
}


def observed(rng, world, sections, tasks, repeats=5):
    trials = plans.trials_per_task(sections, repeats)
    given = np.array(
        [plans.sections_given(str(rng.random()), sections, trials) for _ in range(tasks)]
    )
    rates = rng.uniform(0.05, 0.5, (tasks, 1)) + WORLDS[world][0](given)
    score = (rng.random(rates.shape) < rates).ravel().astype(float)
    task = np.repeat(np.arange(tasks), trials)
    return effects.Observed(given.reshape(-1, sections), score, task, np.ones(len(task)))


def measure(world, runs, sections=12, tasks=30, seed=0):
    rng, rows = np.random.default_rng(seed), []
    truth = np.pad(WORLDS[world][1], (0, sections - 3))
    for _ in range(runs):
        seen = observed(rng, world, sections, tasks)
        found = effects.effects(seen)
        sign = found.label.map({"helps": 1, "hurts": -1}).fillna(0).to_numpy()
        spare = effects.stand_ins(seen, effects.worth_keeping(found), [1] * sections)
        rows.append(
            {
                "calls": len(seen.score),
                "found": (sign == truth)[truth != 0].mean() if truth.any() else np.nan,
                "false_finds": ((sign != 0) & (sign != truth)).sum() / max((sign != 0).sum(), 1),
                "one_of_two_dropped": bool(spare.keys() & {0, 1}),
            }
        )
    return pd.DataFrame(rows).mean()


def calls_to_leave_one_out(power, runs=1000, sections=12, tasks=30):
    """In the additive world: the whole skill, and the skill less each section, on every task."""
    rng = np.random.default_rng(0)
    added = WORLDS["additive"][0](~np.eye(sections + 1, sections, k=-1, dtype=bool))
    for repeats in range(2, 100):
        means = rng.binomial(repeats, rng.uniform(0.05, 0.5, (runs, tasks, 1)) + added) / repeats
        variance = (means * (1 - means) / (repeats - 1)).sum(axis=1) / tasks**2
        loss = (means[..., :1] - means[..., 1:]).mean(axis=1)
        p_values = 2 * special.ndtr(-np.abs(loss) / np.sqrt(variance[:, :1] + variance[:, 1:]))
        q_values = np.array([benjamini_hochberg(row) for row in p_values])
        if (q_values[:, :3] <= effects.FALSE_FINDS).mean() >= power:
            return (sections + 1) * tasks * repeats
    return np.inf


if __name__ == "__main__":
    sizes = [(12, 30), (40, 30), (12, 5)]
    table = pd.DataFrame({(w, *size): measure(w, 300, *size) for size in sizes for w in WORLDS}).T
    print(table.round(3).to_string())
    additive = table.loc["additive", 12, 30]
    one_out = calls_to_leave_one_out(additive.found)
    print(f"Leaving one out needs {one_out} calls, {one_out / additive.calls:.1f} times as many.")
    missed = additive.found < FOUND or table.false_finds.max() > FALSE_FINDS
    sys.exit(int(missed or one_out < FEWER_CALLS * additive.calls))
