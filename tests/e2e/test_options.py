"""Which options go together: one that could not be obeyed is refused, and the last value holds."""
import pytest
from support import craft, probedump
from support.craft import TEXT, descriptor, probe, record


@pytest.fixture
def folder(tmp_path):
    craft.elf(tmp_path / "app", [("f", TEXT, 16)], record("f", [probe(1)]), descriptor("f"),
              craft.stats(("Key", 1)))
    (tmp_path / "counts").write_text(f"1\n{TEXT:x}-{TEXT:x}:10\n0\n")
    return tmp_path


@pytest.mark.parametrize("line, message", [
    ("--stats --function=f app", "--function needs --descriptors, --probes"),
    ("--stats --probes --function=f app", "--function does not limit --stats"),
    ("--samples=counts app", "--samples needs --probes, --tree"),
    ("--samples=counts --probes --format=llvm app", "--samples cannot go with --format=llvm"),
    ("--samples=counts --profile --format=json app", "--format=json is for reports"),
    ("--samples=counts --memprof=m --fill-callees", "no FILE"),
    ("--memprof=m --fill-callees --function=f app", "--function needs"),
    ("--tree --format=tsv app", "--tree has no tsv format; choose text or json"),
    ("--in-place app", "--in-place needs an edit such as --set-stat"),
    ("--pin app", "--pin needs --output, --in-place or --dry-run"),
    ("--pin -o out app other", "an edit takes one FILE"),
    ("--stats -o out app", "redirect a report with >"),
    ("--diff=app --diff=app app", "--diff is given twice"),
    ("--samples=counts --profile=context --profile --context-depth=2 app", "--context-depth needs"),
    ("-l", "no FILE")])
def test_bad_usage(folder, line, message):
    result = probedump(*line.split(), cwd=folder, status=2)
    assert message in result.stderr and not result.stdout


def test_style_and_location_go_with_any_action(folder):
    result = probedump("--stats", "--format=tsv", "-C", "--short-names", "--show-placement",
                       "--color=always", "--debug-file-directory=.", "app", cwd=folder)
    assert result.values() == {"Key": 1} and not result.stderr


def test_only_the_last_value_counts(folder):
    result = probedump("--samples=counts", "--profile=folded", "--profile=flat",
                       "--profile-format=extbinary", "app", cwd=folder)
    magic = craft.uleb(int.from_bytes(b"SPROF42\x04", "big"))
    assert result.raw.startswith(magic)


@pytest.mark.parametrize("option", ["--%s", "--format=%s", "--fail-if=%s", "--jobs=%s"])
def test_usage_errors_escape_control_bytes(folder, option):
    message = probedump(option % "\x1b[2J\x07", "app", cwd=folder, status=2).stderr
    assert "\\x1b[2J\\x07" in message and "\x1b" not in message


def test_annotate_escapes_control_bytes_and_keeps_the_layout(folder):
    result = probedump("--annotate", "app", cwd=folder,
                       input=f'puts("\\n"); \x1b[2J\n  {TEXT:x}:\t90\tnop\n')
    assert result.lines[0] == 'puts("\\n"); \\x1b[2J' and result.lines[-1].endswith("\t90\tnop")
