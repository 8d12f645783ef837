// The first page, and the page of one walker on one architecture.

/** @param {object[]} runs of one walker on one architecture */
function shareCell(runs) {
  if (!runs.length) return element("td.faint", "-");
  const route = ["runs", runs[0].walker, runs[0].arch];
  const verdicts = addUp(runs.map((run) => run.verdicts));
  const { exact = 0, declined = 0 } = verdicts;
  const checked = total(verdicts);
  if (!checked)
    return element(
      "td",
      link(route, runs.some((run) => run.status === "incomplete") ? "none" : "n/a"),
    );
  const faulty = checked - exact - declined;
  const partly = sumOf(runs, "partly-judged");
  const unexpected = runs.flatMap((run) => run.all).filter(fails).length;
  return element(
    `td.${unexpected ? "bad" : exact === checked && !partly ? "good" : "warning"}`,
    link(route, percent(exact, checked), partly > 0 && "*"),
    partly > 0 && element("small", `* ${percent(partly, checked)} partly-judged`),
    faulty > 0 && declined > 0 && element("small", `${percent(faulty, checked)} faulty`),
    declined > 0 && element("small", `${percent(declined, checked)} declined`),
    unexpected > 0 && element("small", `✗ ${unexpected} unexpected`),
  );
}

/** @param {string} walker @param {object[]} runs @param {string[]} archs */
function guardTable(walker, runs, archs) {
  const meanings = {
    needed: "fired, and saved the walk",
    needless: "fired, though the walk would have been right",
    "false-positive": "fired on a value that only looked like a return address",
    missed: "stayed silent, and the walk went wrong",
  };
  const cell = (outcome, arch) => {
    const guarded = runs.filter((run) => run.arch === arch && run.guard);
    const count = addUp(guarded.map((run) => run.guard))[outcome] ?? 0;
    const isWrong = count > 0 && (outcome === "false-positive" || outcome === "missed");
    return isWrong
      ? element("td.warning", link(["runs", walker, arch], count))
      : element("td", guarded.length ? count : "-");
  };
  return section(
    `The entry-stub guard of ${walker}`,
    table(
      "numbers.guard",
      ["outcome", ...archs],
      Object.entries(meanings).map(([outcome, title]) =>
        element(
          "tr",
          Object.assign(rowHeading(outcome), { title }),
          archs.map((arch) => cell(outcome, arch)),
        ),
      ),
    ),
  );
}

function banner() {
  const findings = report.runs.flatMap((run) => run.all);
  const applied = report.runs.filter((run) => run.status !== "not-applicable");
  const checked = sumOf(applied, "checked");
  const partly = sumOf(applied, "partly-judged");
  const excused = sumOf(applied, "excused");
  const [tone, result] = { 0: ["good", "✓ Passed"], 1: ["bad", "✗ Failed"] }[report.exit] ?? [
    "warning",
    "Incomplete",
  ];
  return element(
    `p.banner.${partly && tone === "good" ? "warning" : tone}`,
    element("strong", result),
    ": ",
    counted(findings.filter(fails).length, "unexpected finding"),
    ", ",
    findings.filter((finding) => finding.verdict && finding.expected).length,
    " expected. ",
    `${counted(checked, "walk")} checked in ${counted(applied.length, "run")}.`,
    partly > 0 && [
      element("strong", ` ${counted(partly, "walk")} (${percent(partly, checked)}) partly-judged`),
      ": execution never settled the outer frames, so those were not checked.",
    ],
    excused > 0 && ` ${counted(excused, "fault")} excused by what ran later, and counted as exact.`,
    applied.some((run) => run.sampled) && " Sampled: not every instruction was checked.",
  );
}

/** @param {object[]} runs */
function problems(runs) {
  return [
    list("Unexpected findings", runs.flatMap((run) => run.all).filter(fails), findingItem),
    list(
      "Expectations not met",
      runs.flatMap((run) =>
        (run.unmet ?? []).map((line) => `${line} (${run.walker} on ${run.arch})`),
      ),
    ),
    list(
      "Incomplete runs",
      runs.filter((run) => run.status === "incomplete"),
      (run) => `${run.input} (${run.walker} on ${run.arch}): ${run.reason}`,
    ),
  ];
}

function noteItem({ run, function: name, module, text, count, step }) {
  const facts = [
    run.arch,
    run.input,
    module,
    count > 1 && counted(count, "time"),
    step && `${count > 1 ? "first " : ""}at step ${step}`,
  ];
  return [name && `${name}: `, text, element("span.faint", ` (${facts.filter(Boolean).join(", ")})`)];
}

/** A list for each kind. What several walkers' runs say of one program is shown once. */
function runNotes(runs) {
  const all = runs.flatMap((run) => (run.notes ?? []).map((note) => ({ ...note, run })));
  const keyOf = (note) =>
    JSON.stringify([note.run.input, note.run.arch, note.function, note.module, note.text]);
  return [...groupBy(all, (note) => note.kind)].map(([kind, notes]) =>
    list(`Notes: ${kind}`, [...groupBy(notes, keyOf).values()], ([note]) => noteItem(note)),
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
  return {
    title: "walkcheck report",
    trail: [],
    body: [
      banner(),
      section(
        report.runs.some((run) => run.notes?.some((note) => note.kind === "survival-only"))
          ? "Walks survived, by walker and architecture"
          : "Exact walks, by walker and architecture",
        table("numbers.shares", ["walker", ...archs], rows),
        element(
          "p.faint",
          "The rest are faulty unless marked as declined. A cell leads to its functions and findings.",
        ),
      ),
      walkers
        .filter(([, runs]) => runs.some((run) => run.guard))
        .map(([walker, runs]) => guardTable(walker, runs, archs)),
      problems(report.runs),
      list("Too little was checked", report.shortfalls),
      list("In the baseline, but gone", report.gone),
      list("Notes", report.notes),
      runNotes(report.runs),
    ],
  };
}

/** The functions of a run, those with findings first. */
function functionsOf(run) {
  const findings = groupBy(run.all, (finding) => finding.function);
  const listed = groupBy(run.listing ?? [], (instruction) => instruction.function);
  return [...new Set([...findings.keys(), ...listed.keys()])].map((name, index) => [
    index > 0 && ", ",
    link(["function", run.index, name], name),
    findings.has(name) && element("strong", ` ✗${findings.get(name).length}`),
  ]);
}

function runRow(run) {
  const verdicts = Object.entries(run.verdicts).filter(([, count]) => count);
  const tone = toneOf(verdicts.map(([verdict]) => verdict));
  return element(
    "tr",
    rowHeading(run.input),
    element(
      `td.${run["partly-judged"] && tone === "good" ? "warning" : tone}`,
      verdicts.map(([verdict, count]) => element("div", `${labelOf(verdict)} ${count}`)),
      run["partly-judged"] > 0 && element("div", `* partly-judged ${run["partly-judged"]}`),
      run.excused > 0 && element("small", `${run.excused} excused`),
    ),
    element(
      "td.wraps",
      functionsOf(run),
      (run.declines ?? []).map(({ reason, count }) =>
        element("small.faint", `declined ${count}: ${reason}`),
      ),
    ),
  );
}

/** @param {string} walker @param {string} arch @returns {Page | undefined} */
function runsPage(walker, arch) {
  const runs = report.runs.filter((run) => run.walker === walker && run.arch === arch);
  const applied = runs.filter((run) => run.status !== "not-applicable");
  return (
    runs[0] && {
      title: `${walker} on ${arch}`,
      trail: [[[], "Overview"]],
      body: [
        problems(runs),
        applied.length > 0 &&
          section(
            "Programs",
            table(
              "runs",
              ["input", "verdicts", "functions (✗ counts findings)"],
              applied.map(runRow),
            ),
          ),
        runNotes(runs),
        list(
          "Findings of the guard",
          runs.flatMap((run) => run["guard-findings"] ?? []),
          findingItem,
        ),
        list(
          "Not applicable",
          runs.filter((run) => run.status === "not-applicable"),
          (run) => `${run.input}: ${run.reason}`,
        ),
      ],
    }
  );
}
