"""Requests generated from the OpenAPI document, valid and not, against the real models."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance


def _servable(value):
    """A random attribute or grade would nearly always be refused, and so never reach a model."""
    if isinstance(value, list):
        return list(map(_servable, value))
    if not isinstance(value, dict):
        return value
    fixed = {
        "attribute": "sentiment",
        "grade": 2,
        "grades": [-1.5, 4],
        "count": 1,
        "timeout_ms": None,
        "items": _servable(value.get("items", [])[:2]),
    }
    return value | {name: fixed[name] for name in value.keys() & fixed.keys()}


@pytest.mark.parametrize("path", ["/rewrite", "/rewrite/batch", "/variants", "/generate", "/score", "/encode"])
def test_no_generated_request_is_a_500(client, path):
    operation = schemathesis.openapi.from_dict(client.get("/openapi.json").json())[path]["POST"]
    statuses = set()

    @seed(0)
    @settings(
        max_examples=20, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(valid=operation.as_strategy(), invalid=operation.as_strategy(GenerationMode.NEGATIVE), served=st.booleans())
    def check(valid, invalid, served):
        if served:
            valid.body = _servable(valid.body)
        for case in (valid, invalid):
            response = case.call(base_url=str(client.base_url), timeout=600)
            statuses.add(response.status_code)
            case.validate_response(response, checks=[status_code_conformance, response_schema_conformance])

    check()
    assert 500 not in statuses
    assert {200, 422} <= statuses
