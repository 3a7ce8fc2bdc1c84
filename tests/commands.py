"""Running the `prae` command in this process, through its real entry point."""

import json
from types import SimpleNamespace

import pytest

from prae.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["prae", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main.main()
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(code=caught.value.code or 0, out=out, err=err, json=parsed)

    return run
