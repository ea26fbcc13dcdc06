"""Synthetic tables with the papers' columns, made from engineering laws.

With their defaults, `make_modulus` and `make_strength` make the example files in data/.
"""

from itertools import product

import numpy as np
import pandas as pd

STRENGTH_COLUMNS = ["WC", "AC", "RCA", "NMR", "NMN", "BDR", "BDN", "WAR", "WAN", "CS"]


def make_modulus(seed: int = 0, mix_count: int = 8) -> pd.DataFrame:
    """Simulate triaxial tests: each mix at four cycle counts and twenty stress states.

    Mr rises with DMR and CSAFR, decays exponentially with cycles and follows a power law in
    stress. Each mix, each specimen and each reading has its own log-normal error.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(mix_count):
        csafr = rng.choice([0.11, 0.2, 0.5])
        dmr = round(rng.uniform(2.3, 4.6), 2)
        initial_modulus = 3600 * (dmr / 3.3) ** 1.4 * np.exp(0.4 * csafr + rng.normal(0, 0.2))
        decay = rng.uniform(0.004, 0.025)
        for cycles in (0, 8, 16, 30):
            specimen_modulus = initial_modulus * np.exp(-decay * cycles + rng.normal(0, 0.1))
            for confining, deviator in product((0, 35, 70, 105, 140), (70, 140, 210, 280)):
                stress_factor = (1 + confining / 101.3) ** 0.1 * (deviator / 175) ** 0.15
                modulus = specimen_modulus * stress_factor * np.exp(rng.normal(0, 0.05))
                rows.append((cycles, csafr, dmr, confining, deviator, round(modulus)))
    return pd.DataFrame(rows, columns=["WDC", "CSAFR", "DMR", "σ3", "σd", "Mr"])


def make_strength(seed: int = 0, source_count: int = 30) -> pd.DataFrame:
    """Simulate concrete mixes: three to eleven from each source of aggregate.

    Strength follows Abrams' law in WC and falls with the water that the recycled aggregate
    absorbs. Each source and each batch has its own log-normal error.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(source_count):
        size = rng.choice([12, 16, 20, 25])
        war = rng.uniform(2, 10)
        wan = rng.uniform(0.3, 2.5)
        bdr = rng.normal(2620 - 42 * war, 45)
        bdn = rng.normal(2720 - 55 * wan, 45)
        sizes = (size, size + rng.choice([0, 0, 5]))
        aggregate = (*sizes, round(bdr), round(bdn), round(war, 1), round(wan, 1))
        source_effect = rng.normal(0, 0.18)
        mean_wc = rng.uniform(0.38, 0.6)
        for _ in range(rng.integers(3, 12)):
            wc = round(mean_wc + rng.uniform(-0.1, 0.1), 2)
            rca = rng.choice([10, 25, 50, 75])
            ac = round(6 * wc + rng.normal(0, 0.3), 1)
            strength = 150 / 11**wc * (1 - 0.035 * war * rca / 100)
            strength *= np.exp(source_effect + rng.normal(0, 0.07))
            rows.append((wc, ac, rca, *aggregate, round(strength, 1)))
    return pd.DataFrame(rows, columns=STRENGTH_COLUMNS)


def make_paired_strength(row_count: int) -> pd.DataFrame:
    """Simulate concrete mixes, two from each source: the most groups that a table can have."""
    sources = make_strength(1, row_count // 2).groupby(["BDR", "BDN", "WAR", "WAN"], sort=False)
    table = sources.head(2)
    return table.assign(Source=[f"S{index // 2}" for index in range(len(table))])
