import json
import sys

import pytest

from roost.cli.main import main
from tests.support.planning import flatten


@pytest.fixture
def roost(request, tmp_path, monkeypatch, capsys):
    """Runs a command on a file of `objects`, by default the module's `CLUSTER`."""

    def run(*arguments, objects=request.module.CLUSTER):
        file = tmp_path / "cluster.json"
        file.write_text(json.dumps({"kind": "List", "items": list(flatten(objects))}))
        monkeypatch.setattr(sys, "argv", ["roost", *arguments, "-f", str(file)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run
