"""The report of `make gpu-check`. It is printed, so it must fit in what a remote machine's console gives back."""

from typing import NamedTuple

MOST_CHARACTERS = 11_500
FINDING = "* "  # a line of a command's output that starts so goes into the report
FAILURE_LINES = 12


class Outcome(NamedTuple):
    command: str
    verdict: str
    output: str


class Result(NamedTuple):
    """Of a stage."""

    name: str
    seconds: float
    outcomes: list[Outcome]

    @property
    def passed(self) -> bool:
        return all(outcome.verdict == "passed" for outcome in self.outcomes)

    @property
    def heading(self) -> str:
        passes = sum(outcome.verdict == "passed" for outcome in self.outcomes)
        verdict = "passed" if self.passed else "FAILED"
        return f"## {self.name}: {verdict} in {self.seconds:.0f} s ({passes} of {len(self.outcomes)} commands)"


def say(finding: str) -> None:
    print(FINDING + finding, flush=True)


def summary(result: Result) -> str:
    """The findings, and then how each failure ended."""
    findings, failures = [], []
    for command, verdict, output in result.outcomes:
        lines = output.strip().splitlines()
        findings += [line for line in lines if line.startswith(FINDING)]
        if verdict != "passed":
            failures += [f"`{command}`: {verdict}", *(f"    {line}" for line in lines[-FAILURE_LINES:])]
    return "\n".join([result.heading, *findings, *failures])


def report(title: str, results: list[Result]) -> str:
    """The longest sections are cut first, so that one stage's failures cannot crowd out the others."""
    sections = [summary(result) for result in results]
    room = MOST_CHARACTERS - len(title)
    for place, index in enumerate(sorted(range(len(sections)), key=lambda index: len(sections[index]))):
        sections[index] = _cut(sections[index], room // (len(sections) - place) - len("\n\n"))
        room -= len(sections[index]) + len("\n\n")
    return "\n\n".join([title, *sections])


def _cut(section: str, size: int) -> str:
    ending = "\n(log.md has the rest)"
    return section if len(section) <= size else section[: size - len(ending)] + ending


def log(results: list[Result]) -> str:
    lines = []
    for result in results:
        lines.append(result.heading)
        for command, verdict, output in result.outcomes:
            lines += [f"`{command}`: {verdict}", "```", output.strip(), "```"]
    return "\n".join(lines) + "\n"
