// The result, and every warning. The wording is the text report's own, so none can be missing here.

const RESULT_LINE = /^(?:PASSED|FAILED|INCOMPLETE)(:.*)/;
const summaryLines = summary.split("\n").filter((line) => line.trim());
const isNote = (line) => line.startsWith("note: ");

/** Lines that begin alike fold after the first few. @param {string[]} lines */
function folded(lines) {
  const kindOf = (line) => line.match(/^(?:note: )?[^:]*:/)?.[0] ?? line;
  return [...groupBy(lines, kindOf).values()].map((alike) => {
    const body = element("ul.lines");
    return [body, paged(body, alike, (line) => element("li", line), { first: 3 })];
  });
}

function banner() {
  const isIncomplete = report.shortfalls.length > 0 || report.runs.some(endedEarly);
  const isQualified = report.runs.some(
    (run) => run["partly-judged"] || run.sampled || run["guest-status"] || isSurvivalOnly(run),
  );
  const [tone, result] = {
    0: [isQualified ? "warning" : "good", "✓ Passed"],
    1: ["bad", isIncomplete ? "✗ Failed, and Incomplete" : "✗ Failed"],
  }[report.exit] ?? ["warning", "Incomplete"];
  const counts = summaryLines.findLast((line) => RESULT_LINE.test(line)).match(RESULT_LINE)[1];
  const rest = summaryLines.filter((line) => !RESULT_LINE.test(line));
  return element(
    `div.banner.${tone}`,
    element("p", element("strong", result), counts),
    folded([...rest.filter((line) => !isNote(line)), ...rest.filter(isNote)]),
  );
}
