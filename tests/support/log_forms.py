"""One log of machines, and the means to keep it in other forms."""

import pandas as pd

import bellmap as bm
from tests.support.logs import steps

FULL_LOG = steps(12, 30).drop(columns="terminated")
PLAIN_LOG = FULL_LOG.drop(columns="next_state")
WEEKS = pd.Timestamp(2023, 10, 30) + pd.to_timedelta(7 * FULL_LOG.step, "D")
MONTHS = pd.to_datetime(
    {"year": 2021 + FULL_LOG.step // 12, "month": FULL_LOG.step % 12 + 1, "day": 1}
)


def fingerprint(log, **options):
    return bm.from_log(log, gamma=0.9, **options).fingerprint


def shuffled(log):
    return log.sample(frac=1, random_state=1)


def dated(**columns):
    return shuffled(PLAIN_LOG.drop(columns="step").assign(**columns))
