"""Schemathesis sends each route valid and invalid requests, made from the OpenAPI document."""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

EXAMPLES = int(os.environ.get("NEARKIN_FUZZ_EXAMPLES", 5))
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


@pytest.mark.parametrize("name", ["prices", "bayes", "glyphs", "index", "films", "mail", "sales"])
def test_no_request_is_a_server_error(client, address, name):
    schema = schemathesis.openapi.from_dict(document := client.get(f"{name}/openapi.json").json())
    for path, methods in document["paths"].items():
        if "post" not in methods or path == "/locate":  # which takes the question of /explain
            continue
        operation = schema[path]["POST"]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], database=None)
        @given(case=operation.as_strategy() | operation.as_strategy(schemathesis.GenerationMode.NEGATIVE))
        def check(case):
            case.call_and_validate(base_url=address + name, checks=CHECKS)

        check()
        example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
        case = operation.Case(body=example, media_type="application/json")
        assert case.call_and_validate(base_url=address + name, checks=CHECKS).status_code == 200
