// One function as a listing, with a column for each walker that ran it.

function verdictsOf(instruction) {
  return Object.keys(instruction?.verdicts ?? {}).filter((name) => instruction.verdicts[name]);
}

/** @param {object} run @param {object | undefined} instruction @param {object[]} findings */
function verdictCell(run, instruction, findings) {
  const verdicts = verdictsOf(instruction);
  if (!verdicts.length) return element("td.faint", "not checked");
  const { offset } = instruction;
  const here = findings.filter(({ first, last }) => first <= offset && offset <= last);
  const earns = (finding, verdict) => finding.verdict === verdict || finding.verdicts?.[verdict];
  const lines = verdicts.map((verdict) => {
    const text =
      labelOf(verdict, run) + (verdicts.length > 1 ? ` ×${instruction.verdicts[verdict]}` : "");
    const finding = here.find((candidate) => earns(candidate, verdict));
    if (finding) return findingLink(finding, text, offset);
    return toneOf([verdict]) === "bad" ? `${text} (in a caller)` : text;
  });
  const whereFrom = (finding) =>
    finding["at-fault"] === "program" ? "the program's fault" : "beneath this call";
  // A call that is blamed for walks that began beneath it, or the program's or guard's doing.
  for (const finding of here.filter((each) => !verdicts.some((verdict) => earns(each, verdict))))
    lines.push(
      findingLink(
        finding,
        finding.verdict
          ? `${labelOf(finding.verdict)} (${whereFrom(finding)})`
          : `! guard ${finding.outcome}`,
        offset,
      ),
    );
  const blamed = here.map(({ verdict }) => verdict).filter(Boolean);
  return element(
    `td.${toneOf([...verdicts, ...blamed])}`,
    lines.map((line) => element("div", line)),
  );
}

/** What was not checked. An audit gives reasons, and a run only "0x4..0x10, 0x2c". */
function stretchesOf(coverage) {
  if (coverage?.stretches)
    return coverage.stretches.map(({ first, last, reason }) => ({
      offset: first,
      stretch: hex(first) + (last === first ? "" : `..${hex(last)}`),
      reason,
    }));
  return (coverage?.unreached?.split(/, (?=0x)/) ?? []).map((stretch) => ({
    offset: parseInt(stretch, 16),
    stretch,
  }));
}

/** @param {{run: object, entry: FunctionEntry}[]} columns */
function listingTable(columns) {
  const listed = columns.map(
    ({ entry }) => new Map(entry.listing.map((instruction) => [instruction.offset, instruction])),
  );
  const instructions = new Map(listed.flatMap((byOffset) => [...byOffset]));
  const lines = [...instructions.values(), ...stretchesOf(columns[0].entry.coverage)].sort(
    (a, b) => a.offset - b.offset,
  );
  const hasPhases = lines.some(({ phase }) => phase && phase !== "unknown");
  const headings = [
    "offset",
    "instruction",
    ...(hasPhases ? ["phase"] : []),
    ...columns.map(({ run }) => run.walker),
  ];
  const row = ([index, line]) => {
    if (line.stretch) {
      const gap = element("td.label", "! not checked", line.reason && `: ${line.reason}`);
      gap.colSpan = headings.length - 1;
      return element("tr.warning.unreached", element("td", `+${line.stretch}`), gap);
    }
    const begins = line.phase !== lines[index - 1]?.phase;
    return element(
      begins ? "tr.boundary" : "tr",
      element("td", `+${hex(line.offset)}`),
      element("td.label", brief(line.text ?? "")),
      hasPhases && element("td.faint", begins && line.phase !== "unknown" && line.phase),
      columns.map(({ run, entry }, column) =>
        verdictCell(run, listed[column].get(line.offset), entry.findings),
      ),
    );
  };
  const box = table("code.listing", headings, []);
  return (
    lines.length > 0 && [
      box,
      paged(box.querySelector("tbody"), [...lines.entries()], row, { first: ITEMS_ADDED }),
    ]
  );
}

function suggestionOf(coverage) {
  const drawLine = (line) => element(line.startsWith("+") ? "div" : "div.good", line);
  return (
    coverage?.suggestion &&
    section(
      "Right directives",
      element("code.suggestion", coverage.suggestion.split("\n").map(drawLine)),
    )
  );
}

function whatIsLeftOut(run, entry) {
  if (run.audit)
    return (
      !entry.listing.length && "An audit lists the instructions of functions with findings only."
    );
  if (!entry.listing.length && entry.coverage?.checked !== 0)
    return "This report has no listing of this function's instructions.";
  const reasons = [
    "never ran",
    "were out of scope",
    run.sampled && "were passed over by sampling",
    endedEarly(run) && "would have run later",
  ];
  return `Instructions are not listed if they ${reasons.filter(Boolean).join(", or ")}.`;
}

/** @param {...string} id of a run, then of its function @returns {Page | undefined} */
function functionPage(...id) {
  const { run, entry } = functionNamed(id);
  if (!entry) return undefined;
  const others = report.runs
    .filter((other) => other.input === run.input && other !== run)
    .map((other) => ({ run: other, entry: functionsOf(other).get(keyOf(entry)) }))
    .filter((other) => other.entry);
  const columns = [{ run, entry }, ...others.filter((other) => other.run.arch === run.arch)];
  const elsewhere = others.filter((other) => other.run.walker === run.walker);
  const { coverage } = entry;
  return {
    title: `${brief(labelOfFunction(entry))} in ${run.input}, on ${run.arch}`,
    trail: trailTo(run),
    body: [
      coverage &&
        element(
          `p.banner.${gapsOf(entry) ? "warning" : "good"}`,
          `${percent(coverage.checked, coverage.instructions)} checked: ${coverage.checked} of `,
          counted(coverage.instructions, "instruction"),
          gapsOf(entry) && `; ${brief(gapsOf(entry))}`,
        ),
      listingTable(columns),
      element("p.faint", whatIsLeftOut(run, entry)),
      findingList(
        "Findings",
        columns.flatMap((column) => column.entry.findings),
      ),
      suggestionOf(coverage),
      elsewhere.length > 0 &&
        section(
          "On other architectures",
          element(
            "p",
            elsewhere.map((other) => [link(functionRoute(other.run, entry), other.run.arch), " "]),
          ),
        ),
      fullName(entry),
    ],
  };
}
