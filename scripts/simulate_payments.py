"""Write the bundled example `payments`: twelve weeks of card payments, with three kinds of fraud.

Run it from the repository's root. Most frauds look like any other payment in their own row.
"""

import numpy as np
import pandas as pd

from skewsvm.io.example_data import example_path

CUSTOMERS, TERMINALS, ROWS, DAYS = 220, 110, 8_400, 84
START = pd.Timestamp("2025-01-06")
#: The usual amount at each kind of shop, as a multiple of the customer's own.
SHOPS = {"food": 0.8, "fuel": 1.0, "cafe": 0.4, "goods": 1.4, "travel": 2.0}


def simulate(seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    usual = rng.lognormal(3.4, 0.8, CUSTOMERS)
    shops = rng.choice(list(SHOPS), TERMINALS, p=[0.35, 0.2, 0.2, 0.17, 0.08])
    favourites = rng.integers(TERMINALS, size=(CUSTOMERS, 8))
    activity = rng.gamma(4, size=CUSTOMERS)

    customer = rng.choice(CUSTOMERS, ROWS, p=activity / activity.sum())
    terminal = favourites[customer, rng.integers(8, size=ROWS)]
    day = rng.integers(DAYS, size=ROWS) + rng.normal(14.5, 4, ROWS) % 24 / 24
    factor = np.array([SHOPS[shop] for shop in shops])[terminal]
    amount = usual[customer] * factor * rng.lognormal(0, 0.35, ROWS)

    # Any payment can be a fraud, and more often at night.
    risk = np.where(day % 1 < 5 / 24, 0.12, 0.002)
    # A compromised terminal: for two to three weeks, most of its payments are frauds.
    for target in rng.choice(TERMINALS, 18, replace=False):
        start = rng.uniform(-7, DAYS - 7)
        risk[(terminal == target) & (day > start) & (day < start + rng.uniform(14, 21))] = 0.75
    parts = [(day, customer, terminal, amount, rng.random(ROWS) < risk)]

    # A stolen card: a burst of payments, anywhere, that are large for its owner.
    for victim in rng.choice(CUSTOMERS, 30, replace=False):
        count = rng.integers(2, 7)
        days = rng.uniform(0, DAYS - 1) + rng.exponential(0.08, count).cumsum()
        spent = usual[victim] * rng.lognormal(1.3, 0.4, count)
        places = rng.integers(TERMINALS, size=count)
        parts.append((days, np.full(count, victim), places, spent, np.ones(count, bool)))

    day, customer, terminal, amount, is_fraud = map(np.concatenate, zip(*parts, strict=True))
    payments = {
        "ts": START + pd.to_timedelta((day * 86_400).astype(int), unit="s"),
        "customer": [f"c{number:03}" for number in customer],
        "terminal": [f"t{number:03}" for number in terminal],
        "amount": amount.round(2),
        "shop": shops[terminal],
        "entry": rng.choice(["chip", "tap", "web"], len(day), p=[0.4, 0.45, 0.15]),
        "fraud": np.where(is_fraud, "yes", "no"),
    }
    return pd.DataFrame(payments).sort_values("ts", kind="stable")


if __name__ == "__main__":
    simulate().to_csv(example_path("payments"), index=False, lineterminator="\n")
