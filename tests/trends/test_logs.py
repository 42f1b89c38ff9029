import numpy as np
import pyarrow as pa
import pytest
from trends.simulated_panels import LABELS, STABLE_SCENARIOS, Scenario, exponential, leaving

import truelift
from truelift.document import NOVELTY, STABLE


def run(sample, expression="SUM(y)"):
    enrollments = {
        "client_id": np.arange(len(sample.branch)),
        "branch": pa.array(LABELS).take(sample.branch),
        "enrollment_date": pa.array(sample.entry.astype(np.int32), pa.date32()),
    }
    events = sample.table().rename_columns(["client_id", "arm", "submission_date", "y"])
    config = {
        "enrollments": {"from_expression": "enrolled"},
        "data_sources": {"log": {"from_expression": "events"}},
        "metrics": {"overall": ["y"], "y": {"data_source": "log", "select_expression": expression}},
    }
    return truelift.run(config, tables={"enrolled": pa.table(enrollments), "events": events})


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (STABLE_SCENARIOS["Constant +10%; heavy users enroll first"], STABLE),
        (Scenario(exponential(3, 0.3), cohorts=7, still_enrolling=True), NOVELTY),
    ],
)
def test_logs_give_the_verdict_of_their_panel(scenario, expected):
    sample = scenario.draw(0)
    trend = run(sample).trends[0]
    assert trend["classification"] == expected
    assert trend["p_value"] == pytest.approx(sample.trend()["p_value"], rel=1e-6)


def test_an_average_is_checked_for_loss_of_units():
    sample = Scenario(presence=lambda g, b: leaving(g, b, 0.02 + 0.02 * b)).draw(0)
    checks = run(sample, "AVG(y)").checks
    assert [check["status"] for check in checks if check["check"] == "attrition"] == ["fail"]
