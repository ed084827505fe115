import zoo_inception_time  # noqa: F401  (registers it, installed or not)

import suite


def test_passes_every_check():
    results = suite.check_plugin("inception-time", "hrrp")
    assert results
    assert [result["message"] for result in results if not result["passed"]] == []
