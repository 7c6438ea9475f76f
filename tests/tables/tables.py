"""Made-up tables with known signals."""

import numpy as np
import pandas as pd
from scipy.special import expit

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in "aeiou" for c in "lmnrst"]


def draw_labels(log_odds, rng):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def noise_text(rows, rng):
    shares = 1 / np.arange(1, len(WORDS) + 1)
    words = rng.choice(WORDS, (rows, 8), p=shares / shares.sum())
    return [" ".join(row[:size]) for row, size in zip(words, rng.integers(3, 9, rows), strict=True)]


def noise_levels(rows, levels, rng):
    """Some common, and many rare."""
    return [f"v{level}" for level in (levels * rng.random(rows) ** 2).astype(int)]


def orders(rows=1500):
    """A column of every kind. `plan` and `channel` matter only together."""
    rng = np.random.default_rng(0)
    plan, channel, shop = (rng.integers(size, size=rows) for size in (3, 3, 30))
    amount, refund = rng.normal(size=rows), rng.random(rows) < 0.15
    placed = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(100 * 24, size=rows), unit="h")
    remarks = zip(noise_text(rows, rng), refund, strict=True)
    frame = pd.DataFrame(
        {
            "order_id": np.arange(rows),
            "amount": amount.round(3),
            "age": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(40, 9, rows).round(1)),
            "plan": np.array(list("abc"))[plan],
            "channel": np.array(["web", "post", "phone"])[channel],
            "shop": [f"s{code}" for code in shop],
            "placed": placed,
            "remark": [text + " refund" * int(wanted) for text, wanted in remarks],
        }
    )
    signals = 3 * (plan == channel) + 3 * (shop < 5) + 3 * refund + 2.5 * (placed.hour < 4)
    return frame, draw_labels(np.asarray(amount + signals - 5.5), rng)
