import pytest
from click.testing import CliRunner

from strandline.cli import main


@pytest.fixture
def export(tmp_path_factory):
    """Runs the command, and gives the file's path or else the error's text."""

    def run(folder, name, *flags):
        path = tmp_path_factory.mktemp("export") / name
        arguments = ["export", *map(str, (folder, path, *flags))]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return result.output if result.exit_code else path

    return run
