"""The docs against the command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import TESTDATA, grapnel
from harness.command import GRAPNEL, ROOT

FLAG = r"--[a-z][a-z_-]*"


def test_the_recipes_run(tmp_path):
    blocks = re.findall(r"```(sh|toml)\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S)
    shutil.copy(TESTDATA / "control_flow/conv_loop/graph.pbtxt", tmp_path / "model.pbtxt")
    path = os.pathsep.join(map(str, [GRAPNEL.parent, Path(sys.executable).parent, os.defpath]))
    env = {**os.environ, "PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    assert len(blocks) > 3
    for language, text in blocks:
        if language == "toml":
            (tmp_path / "grapnel.toml").write_text(text)
        else:
            subprocess.run(["bash", "-euc", text], cwd=tmp_path, env=env, check=True)
    assert "The outputs agree" in (tmp_path / "summary").read_text()


def test_the_reference_lists_exactly_the_flags_that_there_are():
    text = (ROOT / "docs/commands.md").read_text()
    sections = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", text, re.M | re.S))

    def listed(title):
        return set(re.findall(FLAG, " ".join(re.findall(r"^\| (`.*?`) \|", sections[title], re.M))))

    commands = re.findall(r"^  ([a-z]+) +[A-Z]", grapnel("--help").stdout, re.M)
    assert len(commands) >= 10
    for command in commands:
        usage = grapnel(command, "--help").stdout
        assert "Examples:" in usage
        flags = set(re.findall(rf"^  (?:-\w,)?({FLAG})", usage, re.M))
        assert flags == listed(command) | listed("Every command"), command
