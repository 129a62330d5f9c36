"""A comparison as a table and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from counterlab import text
from counterlab.compare.comparison import Comparison, Difference
from counterlab.results.documents import document_text

MAX_GPUS_NAMED = 4
MAX_FINDINGS = 50


def as_json(comparison: Comparison) -> str:
    return document_text({"changed": comparison.changed, **vars(comparison)})


def as_table(comparison: Comparison) -> str:
    blocks = (
        comparison.groups,
        [f"MISSING {each.label}: {each.reason}" for each in comparison.missing],
        list(_finding_lines(comparison)),
        [difference_text(each, comparison.against) for each in comparison.differences],
        [*comparison.notes, _summary(comparison)],
    )
    return "\n\n".join("\n".join(map(text.printable, lines)) for lines in blocks if lines) + "\n"


def gpus_text(labels: Sequence[str]) -> str:
    return text.some_of(labels, MAX_GPUS_NAMED)


def difference_text(difference: Difference, against: str) -> str:
    return (
        f"Differs in {difference.subject}: {difference.found} ({against}: {difference.reference}) "
        f"on {gpus_text(difference.gpus)}"
    )


def _finding_lines(comparison: Comparison) -> Iterator[str]:
    folded = comparison.folded_findings()
    for finding, workloads in folded[:MAX_FINDINGS]:
        others = f", and on {text.counted(workloads - 1, 'more workload')}" if workloads > 1 else ""
        what = f"{finding.subject} on {text.brief_spec(finding.workload)}{others}"
        yield f"{finding.verdict.upper()} {gpus_text(finding.gpus)}: {what}"
        yield f"  {finding.found} ({comparison.against}: {finding.reference}). {finding.remark}".rstrip()
    if len(folded) > MAX_FINDINGS:
        yield f"and {len(folded) - MAX_FINDINGS:,} more, which --format json lists."


def _summary(comparison: Comparison) -> str:
    verdicts = Counter(finding.verdict for finding, _ in comparison.folded_findings())
    counts = f"{verdicts['changed']:,} changed, {verdicts['ambiguous']:,} ambiguous"
    what = "reading or time" if comparison.compared == 1 else "readings and times"
    return f"Compared {comparison.compared:,} {what}: {counts}, {len(comparison.missing):,} missing."
