import asyncio
import sys
from pathlib import Path

import pytest

# The stream is asked to end once it has caught up. It would otherwise never finish a response.
CONFIG = """
[parameters]
"path.name" = "prod"

[[operations]]
include-operation-id = "move_stream"
parameters = { "query.follow" = "false" }
"""


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
@pytest.mark.parametrize(
    "effort",
    [
        ("--phases=fuzzing", "--max-examples=8"),
        pytest.param(("--phases=coverage,fuzzing", "--max-examples=30"), marks=pytest.mark.soak),
    ],
    ids=["short", "long"],
)
async def test_generated_requests_get_no_5xx_and_the_documented_shapes(api, tmp_path, effort):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("schemathesis"),
        "run",
        str(api.base_url.join("/openapi.json")),
        "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
        *effort,
        "--seed=1",
        "--suppress-health-check=all",
        "--request-timeout=60",
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    routes = sum(map(len, (await api.get("/openapi.json")).json()["paths"].values()))
    assert process.returncode == 0 and f"Tested: {routes}" in output, output
