"""Results as Markdown."""

from benchmarks.results import number

VERDICTS = {True: "met", False: "**missed**", None: "no peer ran"}


def markdown(about, results):
    heads = ["Work", "Measure", "Warlock", "Best peer", "Ratio", "Target", "Result"]
    summary = table(heads, [row for result in results for row in _summary(result)])
    return "\n\n".join([about, summary, *(part for result in results for part in _details(result))]) + "\n"


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _summary(result):
    if result.error:
        yield [result.title, "", "", "", "", "", "**did not run**"]
    for index, target in enumerate(result.targets):
        verdict = VERDICTS[target.met] if result.is_sound else "**failed its check**"
        title = "" if index else result.title
        yield [title, target.measure, target.warlock, target.peer, target.ratio, target.goal, verdict]


def _details(result):
    yield f"### {result.title}"
    if result.error:
        yield f"```\n{result.error}\n```"
    if result.figures:
        measures = list(dict.fromkeys((figure.measure, figure.unit) for figure in result.figures))
        tools = dict.fromkeys(figure.tool for figure in result.figures)
        rows = [[tool, *(_cell(result.of(measure).get(tool)) for measure, _ in measures)] for tool in tools]
        yield table(["", *(f"{measure}, {unit}" for measure, unit in measures)], rows)
    if lines := [*_checks(result), *dict.fromkeys(result.notes)]:
        yield "\n".join(f"- {line}" for line in lines)


def _cell(figure):
    if figure is None:
        return "—"
    spread = f" ({number(figure.low)} to {number(figure.high)})" if figure.samples > 1 else ""
    return number(figure.value) + spread


def _checks(result):
    for tool in dict.fromkeys(check.tool for check in result.checks):
        counts = [
            f"all {check.sent:,} {check.what}"
            if check.passed
            else f"**{check.recorded:,} of {check.sent:,} {check.what}**"
            for check in result.checks
            if check.tool == tool
        ]
        yield f"{tool}: {', '.join(counts)}."
