// The pages of one walker on one architecture: its programs, their functions, and its guard.

const FUNCTIONS_IN_A_CELL = 12;

function functionLink(run, entry) {
  return [
    link(functionRoute(run, entry), brief(labelOfFunction(entry))),
    entry.findings.length > 0 && element("strong", ` ✗${entry.findings.length}`),
  ];
}

function runRow(run) {
  const verdicts = Object.entries(run.verdicts).filter(([, count]) => count);
  const tone = toneOf(verdicts.map(([verdict]) => verdict));
  const functions = [...functionsOf(run).values()];
  const isWhole = !run["partly-judged"] && !endedEarly(run);
  return element(
    "tr",
    rowHeading(run.input),
    element(
      `td.${!isWhole && tone === "good" ? "warning" : tone}`,
      verdicts.map(([verdict, count]) => element("div", `${labelOf(verdict, run)} ${count}`)),
      run["partly-judged"] > 0 && element("div", `* partly-judged ${run["partly-judged"]}`),
      run.excused > 0 && element("small", `${run.excused} excused`),
      endedEarly(run) && element("div", "! incomplete"),
    ),
    element(
      "td.wraps",
      functions
        .slice(0, FUNCTIONS_IN_A_CELL)
        .map((entry, index) => [index > 0 && ", ", functionLink(run, entry)]),
      (functions.length > FUNCTIONS_IN_A_CELL || run.coverage) &&
        element(
          "div",
          link(["functions", ...idOf(run)], `All ${counted(functions.length, "function")}`),
        ),
      (run.declines ?? []).map(({ reason, count }) =>
        element("small.faint", `declined ${count}: ${reason}`),
      ),
    ),
  );
}

function runsOn(walker, arch) {
  return report.runs.filter((run) => run.walker === walker && run.arch === arch);
}

/** @param {string} walker @param {string} arch @returns {Page | undefined} */
function runsPage(walker, arch) {
  const runs = runsOn(walker, arch);
  const reasons = (keep) => runs.filter(keep).map((run) => `${run.input}: ${run.reason}`);
  const all = runs.flatMap((run) => run.all);
  return (
    runs[0] && {
      title: `${walker} on ${arch}`,
      trail: [OVERVIEW],
      body: [
        filterBox(),
        list("Incomplete runs", reasons(endedEarly)),
        findingLists(runs),
        longTable(
          "Programs",
          "runs",
          ["input", "verdicts", "functions"],
          runs.filter((run) => run.status !== "not-applicable"),
          runRow,
          (run) => [run.input, ...[...functionsOf(run).values()].map(labelOfFunction)].join(" "),
        ),
        findingList(
          "Findings that their scenarios plant and expect",
          all.filter((finding) => finding.verdict && finding.expected && !finding.baselined),
        ),
        findingList(
          "Findings of the guard",
          all.filter((finding) => finding.outcome),
        ),
        list(
          "Not applicable",
          reasons((run) => run.status === "not-applicable"),
        ),
      ],
    }
  );
}

/** @param {string} walker @param {string} arch @param {string} outcome @returns {Page | false} */
function guardPage(walker, arch, outcome) {
  const runs = runsOn(walker, arch);
  const findings = runs.flatMap((run) => run.all).filter((each) => each.outcome === outcome);
  return (
    findings.length > 0 && {
      title: `Guard ${outcome}: ${walker} on ${arch}`,
      trail: trailTo(runs[0]),
      body: [
        element(
          "p",
          `${counted(sumOf(findings, "count"), "time")}, the guard ${guardMeanings[outcome]}.`,
        ),
        filterBox(),
        findingList("Findings", findings),
      ],
    }
  );
}

/** What keeps a function from being wholly covered. */
function gapsOf({ coverage }) {
  return [
    coverage && !coverage["has-table"] && "no table entry",
    coverage?.checked === 0
      ? "never reached"
      : coverage?.unreached && `not checked: ${coverage.unreached}`,
    ...new Set(coverage?.stretches?.map(({ reason }) => reason)),
  ]
    .filter(Boolean)
    .join("; ");
}

function coverageCell({ checked, instructions }) {
  return element(
    `td.${checked === instructions ? "good" : "warning"}`,
    `${percent(checked, instructions)} (${checked} of ${instructions})`,
  );
}

/** Of an audit, the commonest first. */
function reasonsUnreached(run) {
  const stretches = (run.coverage ?? []).flatMap((coverage) => coverage.stretches ?? []);
  const totals = [...groupBy(stretches, ({ reason }) => reason)]
    .map(([reason, alike]) => ({ reason, count: sumOf(alike, "instructions") }))
    .sort((a, b) => b.count - a.count)
    .map(({ reason, count }) =>
      element("li", `${counted(count, "instruction")} not reached: ${reason}`),
    );
  return totals.length > 0 && element("ul.faint", totals);
}

/** @param {...string} id of a run @returns {Page | undefined} */
function functionsPage(...id) {
  const run = runNamed(id);
  const row = (entry) =>
    element(
      "tr",
      element("td.name", functionLink(run, entry)),
      run.coverage && [
        entry.coverage ? coverageCell(entry.coverage) : element("td.faint", "-"),
        element("td.name", brief(gapsOf(entry))),
      ],
    );
  return (
    run && {
      title: `Functions of ${run.input}`,
      trail: trailTo(run),
      body: [
        run.coverage && element("p", `Coverage: ${coverageOf(run)}.`),
        reasonsUnreached(run),
        filterBox(),
        longTable(
          "Functions",
          "functions",
          ["function", ...(run.coverage ? ["checked", "gaps"] : [])],
          [...functionsOf(run).values()],
          row,
          (entry) => `${labelOfFunction(entry)} ${entry.function} ${gapsOf(entry)}`,
        ),
      ],
    }
  );
}
