"""Markdown tables, and the rows of the one that holds each result against its target."""

from dataclasses import dataclass


@dataclass
class Verdict:
    measure: str
    target: str
    result: str
    met: bool


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title: str, *columns: str, align: str = "---:") -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *[align] * (len(columns) - 1))


def marked(cell: str, met: bool) -> str:
    return cell if met else f"**{cell}**"


def print_verdicts(verdicts: list[Verdict]) -> None:
    header("Targets", "Measure", "Target", "Result", "Met", align="---")
    for each in verdicts:
        row(each.measure, each.target, each.result, "yes" if each.met else "**no**")
