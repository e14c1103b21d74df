import json

import pytest

from tests.support.commands import run_spurless


def test_score_command_with_bom_crlf_and_empty_lines_aligns_segments(tmp_path):
    files = {
        "hyp": "the cat sat down\r\n\r\n\r\nhello there\r\n\r\n",
        "a": "the cat sat down\nlost\n\nhi",
        "b": "\n\n\nhello there\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8-sig", newline="")
    arguments = ["score", "--hyp", tmp_path / "hyp", "--ref", tmp_path / "a", "--ref", tmp_path / "b"]
    result = json.loads(run_spurless(*arguments, "--json").stdout)
    assert (result["segments"], result["rouge1"], result["perplexity"]) == (3, pytest.approx(200 / 3), None)
    assert "clipped" in run_spurless(*arguments, "--explain", "--weights", "0.5,0.5").stdout
    (tmp_path / "b").write_text("one line")
    assert "b has 1" in run_spurless(*arguments, exit_code=2).stderr
