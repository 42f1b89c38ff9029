"""What it means for two engines' results to agree."""

import math

TOLERANCE = 1e-9  # relative, or absolute for numbers below 1
FITTED_TOLERANCE = 1e-6  # what a trend's search for its curve gives
FITTED = ()


def assert_agree(found, expected):
    """Every number is close, and all else, down to the wording, is equal."""
    differences = list(_differences(found, expected, ()))
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(differences[:20])
    assert expected["statistics"]


def _differences(found, expected, path):
    if isinstance(expected, dict) and isinstance(found, dict) and set(found) == set(expected):
        label = [expected[key] for key in ("metric", "statistic", "check") if key in expected]
        for key in expected:
            if (*path, key) != ("experiment", "engine"):
                yield from _differences(found[key], expected[key], (*path, *label, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for at, pair in enumerate(zip(found, expected, strict=True)):
            yield from _differences(*pair, (*path, at))
    elif not _same(found, expected, FITTED_TOLERANCE if set(path) & set(FITTED) else TOLERANCE):
        yield f"{path}: {str(found)[:300]} is not {str(expected)[:300]}"


def _same(found, expected, tolerance):
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=tolerance, abs_tol=tolerance)
    return found == expected
