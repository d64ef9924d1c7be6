"""Follows docs/tutorial.md in its lab, and holds what is printed to what the page shows."""

import re

import pytest
from harness import BUILD, LAB, ROOT, shell

# A figure is any number but one in a name or a host range, or a count of hosts or links.
FIGURE = r"(?<![\w.\[,-])\d[\d.]*(?![\d.]| (?:cleared|faulty|hosts?|links?)\b)"


def steps_of_the_page():
    """Gives each block of commands with the output that is shown for it, which may be none."""
    page = (ROOT / "docs/tutorial.md").read_text()
    steps = []
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language == "sh":
            steps.append([text, ""])
        else:
            steps[-1][1] += text
    return steps


def without_figures(text):
    """Figures also decide where lines wrap, and whether the next word is a plural."""
    text = re.sub(FIGURE, "#", " ".join(text.split()))
    return re.sub(r"(# \w+)s\b", r"\1", text)


def assert_shows(printed, shown):
    """The page may leave out text, which it marks with three dots."""
    rest = without_figures(printed)
    for piece in shown.split("..."):
        wanted = without_figures(piece)
        assert wanted in rest, f"the page shows:\n{piece}\nbut the program printed:\n{printed}"
        rest = rest[rest.index(wanted) + len(wanted) :]


@pytest.mark.shaped
def test_the_tutorial_prints_what_it_shows(as_root, tmp_path):
    (entering, _), *steps = steps_of_the_page()
    # That command builds, and then opens this shell.
    assert entering == "./dev lab\n"
    script = "".join(
        f"{{\n{commands}}} >{tmp_path}/{n}.out 2>{tmp_path}/{n}.err; echo $?\n"
        for n, (commands, _) in enumerate(steps)
    )
    (tmp_path / "steps").write_text(script)
    lab = [*as_root, "env", f"FABRICMARK_BUILD={BUILD}", f"LAB_FOLDERS={tmp_path}"]
    done = shell(tmp_path, f"{LAB}/shell <<<'source {tmp_path}/steps </dev/null'", lab).expect()

    for n, (status, (commands, shown)) in enumerate(zip(done.out.split(), steps, strict=True)):
        printed = (tmp_path / f"{n}.out").read_text()
        errors = (tmp_path / f"{n}.err").read_text()
        assert int(status) == int("FAIL" in shown), commands + printed + errors
        assert_shows(printed, shown)
    (page,) = tmp_path.glob("lab-*/sign-off.html")
    assert "node3" in page.read_text()
