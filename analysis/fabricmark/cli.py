"""The command `fabricmark-report`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn, TextIO

from fabricmark.baseline import DEFAULT_TOLERANCE, Comparison, compare
from fabricmark.file import ResultError, one_line
from fabricmark.legacy.crash_guard import damage, in_own_process
from fabricmark.report import trend as trend_page
from fabricmark.report.changes import describe, describe_doubt, headline
from fabricmark.report.page import render
from fabricmark.run import Run, load
from fabricmark.signoff import sign_off
from fabricmark.trend import find_trend, read_history
from fabricmark.version import VERSION

REGRESSION, BAD_INPUT, NOT_COMPARED = 1, 2, 3
CHANGES_PRINTED = 10
DOUBTS_PRINTED = 3
LONGEST_CAUSE = 200
HDF5_SIGNATURE = b"\x89HDF"


class InputError(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


class Once(argparse.Action):
    """Refuses a second value, which would silently replace the first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[object] | None,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{self.option_strings[-1]} is given twice, and takes one value")
        setattr(namespace, self.dest, values)


def say(line: str, file: TextIO | None = None) -> None:
    """Names come from the result file, so what a terminal would act on is spelt out."""
    print("".join(it if it.isprintable() else ascii(it)[1:-1] for it in line), file=file)


def percentage(text: str) -> float:
    try:
        if text.endswith("%") and 0 <= (percent := float(text[:-1])) < 100:
            return percent / 100
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage under 100, such as 5%")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="fabricmark-report",
        description="Writes the sign-off of one or several result files as one HTML page that "
        "needs no network. The latest evidence on each host and link stands.",
        epilog="Exit status: 0 written, 1 a regression since the baseline, 2 bad input, "
        "3 the run is incomplete, has nothing in common with the baseline, or is worse in a "
        "figure whose noise is unknown.",
    )
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN.h5")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    parser.add_argument(
        *("-o", "--output"),
        type=Path,
        action=Once,
        metavar="REPORT.html",
        help="default: RUN.html beside one run, and sign-off.html beside the latest of several",
    )
    parser.add_argument(
        "--baseline", type=Path, action=Once, metavar="OLD.h5", help="an earlier run to compare"
    )
    parser.add_argument(
        "--tolerance",
        type=percentage,
        action=Once,
        metavar="PERCENT",
        help="the least change in bandwidth that counts; twice it for the median latency, and "
        f"four times for p99 (default: {DEFAULT_TOLERANCE:.0%}%)",
    )
    parser.add_argument(
        "--case",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="draw this case's heat map and time series first, by its number in the page",
    )
    parser.add_argument(
        "--trend",
        action="store_true",
        help="write a page of the NICs and links that drift over the runs, by default as "
        "trend.html beside the latest; its status is 3 if some file could not be read",
    )
    options = parser.parse_intermixed_args(arguments)
    if options.trend and (options.baseline or options.case):
        parser.error("--trend takes neither --baseline nor --case")
    for flag, is_given in (("--baseline", options.baseline), ("--case", options.case)):
        if is_given and len(options.runs) > 1:
            parser.error(f"{flag} is about one run, and {len(options.runs)} are given; give one")
    if options.tolerance is None:
        options.tolerance = DEFAULT_TOLERANCE
    elif options.baseline is None:
        parser.error("--tolerance needs --baseline")
    return options


def write(page: str, path: Path) -> None:
    try:
        if path.is_file():
            with path.open("rb") as existing:
                if existing.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE:
                    raise InputError(f"{path}: is a result file; give -o another name")
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}; check -o") from None


def conclude(run: Run, comparison: Comparison) -> int:
    regressions = comparison.with_outcome("regression")
    for change in regressions[:CHANGES_PRINTED]:
        say(f"regression: {describe(change)}")
    doubts = sorted(comparison.with_outcome("unsure"), key=lambda it: it.allowed is not None)
    for change in doubts[:DOUBTS_PRINTED]:
        say(f"unsure: {describe_doubt(change)}")
    say(headline(comparison))
    if doubts:
        say("to narrow the noise, give both runs longer windows and more repeats, at least 3")
    if regressions:
        return REGRESSION
    if run.verdict == "incomplete":
        say("the run is incomplete, so what it did not reach may have regressed")
    is_open = not comparison.matched or comparison.has_drop_of_unknown_noise
    return NOT_COMPARED if run.verdict == "incomplete" or is_open else 0


def report_trend(options: argparse.Namespace) -> int:
    history = read_history(options.runs)
    if not history.runs:
        raise InputError(history.unread[0])
    for line in history.unread:
        say(f"fabricmark-report: warning: {line}", file=sys.stderr)
    trend = find_trend(history)
    output = options.output or history.runs[0].path.with_name("trend.html")
    write(trend_page.render(trend), output)
    say(trend_page.headline(trend))
    say(f"wrote {output}")
    return NOT_COMPARED if history.unread else 0


def report(options: argparse.Namespace) -> int:
    if options.trend:
        return report_trend(options)
    with ExitStack() as files:
        merged = sign_off(files.enter_context(load(path)) for path in options.runs)
        run = merged.runs[-1]
        for number in options.case:
            if not 1 <= number <= len(run.case_list):
                raise InputError(f"--case {number}: the run has cases 1 to {len(run.case_list)}")
        comparison = None
        if options.baseline:
            comparison = compare(
                files.enter_context(load(options.baseline)), run, options.tolerance
            )
        latest, is_alone = Path(run.file.path), len(options.runs) == 1
        default = latest.with_suffix(".html") if is_alone else latest.with_name("sign-off.html")
        output = options.output or default
        write(render(merged, comparison, [number - 1 for number in options.case]), output)
        status = conclude(run, comparison) if comparison else 0
        say(f"wrote {output}")
        return status


def refuse(error: Exception) -> int:
    say(f"fabricmark-report: error: {error}", file=sys.stderr)
    return BAD_INPUT


def files_read(options: argparse.Namespace) -> list[Path]:
    return [*options.runs, *([options.baseline] if options.baseline else [])]


def report_or_refuse(options: argparse.Namespace) -> int:
    """Python's status for an exception would mean a regression."""
    try:
        return report(options)
    except (InputError, ResultError) as error:
        return refuse(error)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        cause = f"{type(error).__name__}: {one_line(error)[:LONGEST_CAUSE]}"
        return refuse(damage(files_read(options), cause))


def main(arguments: list[str] | None = None, survives_crashes: bool = False) -> int:
    try:
        options = parse(arguments)
        if survives_crashes:
            return in_own_process(lambda: report_or_refuse(options), files_read(options))
        return report_or_refuse(options)
    except (InputError, ResultError) as error:
        return refuse(error)


def command() -> int:
    return main(survives_crashes=True)
