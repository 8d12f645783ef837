// One function as a listing, with a column for each walker that ran it.

/** @param {object | undefined} instruction @param {object[]} findings of its run and function */
function verdictCell(instruction, findings) {
  const verdicts = Object.keys(instruction?.verdicts ?? {}).filter(
    (name) => instruction.verdicts[name],
  );
  if (!verdicts.length) return element("td.faint", "not checked");
  const here = findings.filter(
    ({ first, last }) => first <= instruction.offset && instruction.offset <= last,
  );
  const lines = verdicts.map((verdict) => {
    const text =
      labelOf(verdict) + (verdicts.length > 1 ? ` ×${instruction.verdicts[verdict]}` : "");
    const finding = here.find((candidate) => candidate.verdict === verdict);
    if (finding) return findingLink(finding, text);
    return toneOf([verdict]) === "bad" ? `${text} (in a caller)` : text;
  });
  const whereFrom = (finding) =>
    finding["at-fault"] === "program" ? "the program's fault" : "beneath this call";
  // A call that is blamed for walks that began beneath it, or the program's or guard's doing.
  for (const finding of here.filter(({ verdict }) => !verdicts.includes(verdict)))
    lines.push(
      findingLink(
        finding,
        finding.verdict
          ? `${labelOf(finding.verdict)} (${whereFrom(finding)})`
          : `! guard ${finding.outcome}`,
      ),
    );
  const blamed = here.map(({ verdict }) => verdict).filter(Boolean);
  return element(
    `td.${toneOf([...verdicts, ...blamed])}`,
    lines.map((line) => element("div", line)),
  );
}

function listingTable(runs, name) {
  const columns = runs.map((run) => ({
    findings: run.all.filter((finding) => finding.function === name),
    listed: new Map(
      (run.listing ?? [])
        .filter((instruction) => instruction.function === name)
        .map((instruction) => [instruction.address, instruction]),
    ),
  }));
  const instructions = [...new Map(columns.flatMap(({ listed }) => [...listed])).values()].sort(
    (a, b) => Number(BigInt(a.address) - BigInt(b.address)),
  );
  if (!instructions.length)
    return element(
      "p",
      "This report has no listing. Run with --format html or --detail all to get one.",
    );
  const rows = instructions.map((instruction, index) => {
    const begins = instruction.phase !== instructions[index - 1]?.phase;
    return element(
      begins ? "tr.boundary" : "tr",
      element("td", `+${hex(instruction.offset)}`),
      element("td.label", instruction.text),
      element("td.faint", begins && instruction.phase !== "unknown" && instruction.phase),
      columns.map(({ listed, findings }) => verdictCell(listed.get(instruction.address), findings)),
    );
  });
  return table(
    "code.listing",
    ["offset", "instruction", "phase", ...runs.map((run) => run.walker)],
    rows,
  );
}

/** @param {string} index of a run @param {string} name @returns {Page | undefined} */
function functionPage(index, name) {
  const run = report.runs[Number(index)];
  if (!run) return undefined;
  const sameInput = report.runs.filter((other) => other.input === run.input && other.checked);
  const runs = [run, ...sameInput.filter((other) => other.arch === run.arch && other !== run)];
  const elsewhere = sameInput.filter(
    (other) => other.walker === run.walker && other.arch !== run.arch,
  );
  return {
    title: `${name} in ${run.input}, on ${run.arch}`,
    trail: trailTo(run),
    body: [
      listingTable(runs, name),
      element("p.faint", "Instructions that never ran are left out."),
      list(
        "Findings",
        runs.flatMap((each) => each.all).filter((finding) => finding.function === name),
        findingItem,
      ),
      elsewhere.length > 0 &&
        section(
          "On other architectures",
          element(
            "p",
            elsewhere.map((other) => [link(["function", other.index, name], other.arch), " "]),
          ),
        ),
    ],
  };
}
