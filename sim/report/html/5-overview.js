// The first page.

const guardMeanings = {
  needed: "fired, and saved the walk",
  needless: "fired, though the walk would have been right",
  "false-positive": "fired on a value that only looked like a return address",
  missed: "stayed silent, and the walk went wrong",
};

/** @param {object[]} runs of one walker on one architecture */
function shareCell(runs) {
  if (!runs.length) return element("td.faint", "-");
  const route = ["runs", runs[0].walker, runs[0].arch];
  const verdicts = addUp(runs.map((run) => run.verdicts));
  const { exact = 0, declined = 0 } = verdicts;
  const checked = total(verdicts);
  const unfinished = runs.filter(endedEarly).length;
  if (!checked)
    return element(unfinished ? "td.warning" : "td", link(route, unfinished ? "none" : "n/a"));
  const faulty = checked - exact - declined;
  const partly = sumOf(runs, "partly-judged");
  const unexpected = runs.flatMap((run) => run.all).filter(fails).length;
  const sampled = runs.some((run) => run.sampled);
  const isWhole = exact === checked && !partly && !unfinished && !sampled;
  return element(
    `td.${unexpected ? "bad" : isWhole ? "good" : "warning"}`,
    link(route, percent(exact, checked), partly > 0 && "*"),
    partly > 0 && element("small", `* ${percent(partly, checked)} partly-judged`),
    faulty > 0 && declined > 0 && element("small", `${percent(faulty, checked)} faulty`),
    declined > 0 && element("small", `${percent(declined, checked)} declined`),
    unexpected > 0 && element("small", `✗ ${unexpected} unexpected`),
    unfinished > 0 && element("small", `! ${unfinished} incomplete`),
    sampled && element("small", "sampled"),
  );
}

/** @param {string} walker @param {object[]} runs @param {string[]} archs */
function guardTable(walker, runs, archs) {
  const cell = (outcome, arch) => {
    const guarded = runs.filter((run) => run.arch === arch && run.guard);
    const count = addUp(guarded.map((run) => run.guard))[outcome] ?? 0;
    const isWrong = count > 0 && (outcome === "false-positive" || outcome === "missed");
    return isWrong
      ? element("td.warning", link(["guard", walker, arch, outcome], count))
      : element("td", guarded.length ? count : "-");
  };
  return section(
    `The entry-stub guard of ${walker}`,
    table(
      "numbers.guard",
      ["outcome", ...archs],
      Object.keys(guardMeanings).map((outcome) =>
        element(
          "tr",
          rowHeading(outcome),
          archs.map((arch) => cell(outcome, arch)),
        ),
      ),
    ),
    element(
      "p.faint",
      Object.entries(guardMeanings).map(([outcome, meaning]) => `${outcome}: it ${meaning}. `),
    ),
  );
}

/** @returns {Page} */
function overviewPage() {
  const archs = [...new Set(report.runs.map((run) => run.arch))];
  const walkers = [...groupBy(report.runs, (run) => run.walker)];
  const rows = walkers.map(([walker, runs]) =>
    element(
      "tr",
      rowHeading(walker),
      archs.map((arch) => shareCell(runs.filter((run) => run.arch === arch))),
    ),
  );
  const filter = filterBox();
  const lists = [
    list(
      "Coverage",
      report.runs.filter((run) => run.coverage),
      (run) => [
        link(["functions", ...idOf(run)], `${run.input} (${run.walker} on ${run.arch})`),
        `: ${coverageOf(run)}`,
        reasonsUnreached(run),
      ],
      (run) => idOf(run).join(" "),
    ),
    ...findingLists(report.runs),
    list(
      "Functions with suggested directives",
      report.runs.flatMap((run) =>
        (run.coverage ?? []).filter((each) => each.suggestion).map((place) => ({ run, place })),
      ),
      ({ run, place }) => [
        link(functionRoute(run, place), brief(labelOfFunction(place))),
        element("span.faint", ` (${run.walker} on ${run.arch}, ${run.input})`),
      ],
      ({ run, place }) => `${labelOfFunction(place)} ${run.input}`,
    ),
  ].filter(Boolean);
  return {
    title: "walkcheck report",
    trail: [],
    body: [
      banner(),
      section(
        `${report.runs.some(isSurvivalOnly) ? "Damaged stacks survived" : "Exact walks"}, by walker and architecture`,
        table("numbers.shares", ["walker", ...archs], rows),
        element(
          "p.faint",
          "The rest are faulty unless marked as declined. ",
          report.runs.some((run) => run.scenario) &&
            "Scenarios plant faults on purpose, and only an unexpected one fails the check. ",
          "A cell leads to its functions and findings.",
        ),
      ),
      walkers
        .filter(([, runs]) => runs.some((run) => run.guard))
        .map(([walker, runs]) => guardTable(walker, runs, archs)),
      lists.length > 0 && [filter, lists],
    ],
  };
}
