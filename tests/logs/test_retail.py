"""The Online Retail log (Chen, Sain and Guo 2012), against figures from mozanalysis 2026.10.1."""

import pytest
from experiments import figures, row

import truelift

ANSWERS = {
    "none": {
        ("preenrollment_week", 1): [7.401773, -15.376885, 30.180431, 0.255892],
        ("preenrollment_days28", 1): [13.010339, -52.070156, 78.090834, 0.081408],
        ("overall", 1): [61.274781, -44.865597, 167.415159, 0.341180],
    },
    "preenrollment_week": {
        ("week", 1): [-11.085371, -29.772258, 7.601516, -0.2349],
        ("week", 4): [10.649827, -5.505034, 26.804687, 0.2515],
        ("overall", 1): [53.739276, -49.858451, 157.337002, 0.2963],
    },
    "preenrollment_days_28": {("overall", 1): [50.886082, -41.678539, 143.450703, 0.2820]},
}


@pytest.mark.parametrize("covariate", ANSWERS)
def test_classical_figures_are_reproduced(public_data, covariate):
    statistic = {"variance": "classical", "covariate_adjustment": {"period": covariate}}
    result = truelift.run(
        {
            "experiment": {
                "start_date": "2011-09-01",
                "enrollment_period": 6,
                "end_date": "2011-10-05",
            },
            "enrollments": {
                "path": str(public_data / "retail_enrollments.csv"),
                "client_id_column": "customer_id",
            },
            "data_sources": {
                "invoices": {
                    "path": str(public_data / "retail_invoices.csv"),
                    "client_id_column": "customer_id",
                    "submission_date_column": "timestamp",
                }
            },
            "metrics": {
                "weekly": ["revenue"],
                "overall": ["revenue"],
                "revenue": {
                    "data_source": "invoices",
                    "select_expression": "SUM(revenue)",
                    "statistics": {"linear_model_mean": statistic},
                },
            },
        }
    )
    assert result.experiment["units"] == {"control": 1720, "treatment": 1640}
    for (period, index), (*difference, relative) in ANSWERS[covariate].items():
        where = {"period": period, "window_index": index}
        assert figures(row(result, **where)) == pytest.approx(difference, abs=5.1e-7)
        # mozanalysis averages its relative figures over a grid of the covariate.
        uplift = row(result, comparison="relative_uplift", **where)["point"]
        assert uplift == pytest.approx(relative, abs=1e-6 if covariate == "none" else 0.01)
