from tests.harness import run


def test_help_lists_every_command_under_a_task():
    text = run("--help").stdout
    assert "─ Commands ─" not in text
    assert text.index("Scanning") < text.index("end-stack") < text.index("Delivering") < text.index("prune")
