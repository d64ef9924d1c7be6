"""What cmake --install and CPack deliver, used away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BRIEF, BUILD, PROGRAM, ROOT, cannot_run, fabricmark, shell
from verdicts import assert_run_passed

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SHIPPED = sorted(
    str(path.relative_to(ROOT / "scenarios").with_suffix(""))
    for path in (ROOT / "scenarios").rglob("*.json")
    if path.parent.name != "schema"
)


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture
def public():
    """Unlike pytest's own folders, another user can enter it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def installed_and_moved(folder):
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def packed(folder, generator, pattern):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    [package] = folder.glob(pattern)
    return package


def from_tarball(folder):
    output_of("tar", "-xf", packed(folder, "TGZ", "*.tar.gz"), "-C", folder)
    [program] = folder.glob("fabricmark-*/bin/fabricmark")
    return program.parents[1]


def from_deb(folder):
    if not shutil.which("dpkg-shlibdeps"):
        cannot_run("a .deb needs dpkg-dev")
    package = packed(folder, "DEB", "*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("openmpi-bin", "libibverbs1", "libhdf5"))
    assert "python3-h5py" in output_of("dpkg-deb", "--field", package, "Recommends")
    output_of("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


@pytest.mark.parametrize("deliver", [installed_and_moved, from_tarball, from_deb])
def test_an_ordinary_user_runs_a_shipped_scenario_by_name(public, deliver):
    prefix = deliver(public)
    expected = [
        "bin/fabricmark-report",
        "share/fabricmark/python/fabricmark/cli.py",
        "share/man/man1/fabricmark.1",
        "share/bash-completion/completions/fabricmark",
        "share/fabricmark/scenarios/schema/scenario.schema.json",
        *(f"share/fabricmark/slurm/{path.name}" for path in ROOT.glob("slurm/*")),
        *(f"share/fabricmark/monitoring/{path.name}" for path in ROOT.glob("monitoring/*")),
        *(f"share/doc/fabricmark/docs/{path.name}" for path in ROOT.glob("docs/*")),
    ]
    assert [name for name in expected if not (prefix / name).exists()] == []
    assert os.access(prefix / "share/fabricmark/slurm/prolog.sh", os.X_OK)

    # The installed copy must be the one that is read.
    ring = prefix / "share/fabricmark/scenarios/ring.json"
    ring.write_text(json.dumps({**json.loads(ring.read_text()), "size": 4321}))
    home = public / "home"
    home.mkdir()
    home.chmod(0o777)
    (home / "fabricmark").symlink_to(prefix / "bin/fabricmark")
    user = [*(NOBODY if os.geteuid() == 0 else []), "env", "-i", f"HOME={home}", f"TMPDIR={home}"]
    script = f"PATH={home}:/usr/bin:/bin; export PATH; fabricmark run ring -o run.h5 {BRIEF}"
    outcome = shell(home, f"{script} --transport tcp --devices lo,lo", user).expect()
    assert outcome.file.stat().st_uid != 0
    assert_run_passed(outcome.json())
    assert {each["settings"]["size"] for each in outcome.workloads()} == {4321}


def test_the_installed_report_works_or_names_the_libraries_that_it_lacks(here, tmp_path, small_run):
    (tmp_path / "report").symlink_to(installed_and_moved(tmp_path) / "bin/fabricmark-report")
    here(f"{sys.executable} -I report {small_run} -o run.html").expect()
    assert "all_to_all" in (tmp_path / "run.html").read_text()
    outcome = here(f"{sys.executable} -I -S report {small_run}").expect(2)
    assert outcome.err.endswith("pip install h5py jinja2 numpy pandas plotly\n")


def test_a_file_here_comes_before_a_shipped_scenario(here, tmp_path):
    (tmp_path / "ring").mkdir()
    for name in ("ring", "ring.json"):
        assert "the shipped ring.json" in here(f"{PROGRAM} plan {name}").expect().out
    here(f"{PROGRAM} plan ./ring.json").refused("./ring.json")
    here(f"{PROGRAM} plan rnig").refused('did you mean "ring"?')
    (tmp_path / "ring.json").write_text('{"size": 4321}')
    for name in ("ring", "ring.json"):
        assert "4321B" in here(f"{PROGRAM} plan {name}").expect().out
    assert [line.split()[0] for line in fabricmark("scenarios").stdout.splitlines()] == SHIPPED


def test_the_manual_page_is_clean_and_has_every_setting():
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    shown = subprocess.run(
        groff, input=fabricmark("manual").stdout, capture_output=True, text=True, check=True
    )
    assert shown.stderr == ""
    schema = json.loads((ROOT / "scenarios/schema/scenario.schema.json").read_text())
    flags = {"--" + key.replace("_", "-") for key in schema["definitions"]}
    words = set(shown.stdout.replace(",", " ").split())
    assert flags - words == {"--test", "--workload"}
    assert {"perftest", "--tx-depth", "--traffic_pattern"} <= words and "survey" not in words


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("p", ["perftest", "plan"]),
        ("run --qp-t", ["--qp-timeout"]),
        ("run --pattern one_", ["one_to_many", "one_to_one"]),
        ("plan --measure = pi", ["pingpong"]),
        ("run -b verbsmarks/pi", ["verbsmarks/pingpong", "verbsmarks/pingpong_sweep"]),
        ("run tou", ["touched.json", "tour"]),
        ("run --output tou", []),
        ("perftest write_", ["write_bw", "write_lat"]),
        ("doca -m ", ["bw", "lat"]),
        ("perftest write_bw node2 -- --forc", ["--force"]),
    ],
)
def test_completion(here, tmp_path, line, offered):
    (tmp_path / "touched.json").touch()
    words = " ".join(f"'{word}'" for word in [PROGRAM, *line.split(" ")])
    outcome = here(f"""
        source <({PROGRAM} completion)
        COMP_WORDS=({words}) COMP_CWORD={line.count(" ") + 1}
        _fabricmark {PROGRAM}
        echo "${{COMPREPLY[@]}}"
        """).expect()
    assert (sorted(outcome.out.split()), outcome.err) == (offered, "")
