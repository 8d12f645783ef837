// The JSON report of docs/reports.md, and what the pages share.

/** @typedef {Record<string, number>} Tally */
/** @typedef {{title: string, trail: [route: (string | number)[], text: string][], body: *}} Page */

/**
 * All that one run has on one function.
 * @typedef {{function: string, demangled?: string, module?: string, which?: string,
 *            findings: object[], listing: object[], coverage?: object}} FunctionEntry
 */

const OVERVIEW = [["overview"], "Overview"];

async function unpack() {
  const text = atob(document.getElementById("data").textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const { program, summary, report } = await unpack();
for (const run of report.runs) {
  run.all = [...run.findings, ...(run["guard-findings"] ?? [])];
  for (const finding of run.all) finding.run = run;
  // A guard's finding gives only its function's name.
  for (const finding of run["guard-findings"] ?? []) {
    const listed = run.listing?.find((instruction) => instruction.function === finding.function);
    Object.assign(finding, { module: listed?.module, which: listed?.which });
  }
}

/** @template T @param {T[]} items @param {(item: T) => string} key @returns {Map<string, T[]>} */
function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

/** @param {(Tally | undefined)[]} tallies @returns {Tally} */
function addUp(tallies) {
  const sum = {};
  for (const tally of tallies)
    for (const [name, count] of Object.entries(tally ?? {})) sum[name] = (sum[name] ?? 0) + count;
  return sum;
}

/** @param {Tally} tally */
function total(tally) {
  return Object.values(tally).reduce((sum, count) => sum + count, 0);
}

/** @param {object[]} runs @param {string} key of a count, which is left out at 0 */
function sumOf(runs, key) {
  return runs.reduce((sum, run) => sum + (run[key] ?? 0), 0);
}

/** @param {string[]} verdicts @returns {string} a class */
function toneOf(verdicts) {
  if (verdicts.some((verdict) => verdict !== "exact" && verdict !== "declined")) return "bad";
  return verdicts.includes("declined") ? "warning" : verdicts.length ? "good" : "faint";
}

function endedEarly(run) {
  return run.status === "incomplete";
}

/** Under --corrupt or --safety-only, where no walk is compared with the truth. */
function isSurvivalOnly(run) {
  return Boolean(run?.notes?.some((note) => note.kind === "survival-only"));
}

/** A sign, so that colour is never the only cue. @param {string} verdict @param {object} [run] */
function labelOf(verdict, run) {
  const word = verdict === "exact" && isSurvivalOnly(run) ? "survived" : verdict;
  return `${{ good: "✓", warning: "–", bad: "✗" }[toneOf([verdict])]} ${word}`;
}

function idOf(run) {
  return [run.input, run.arch, run.walker];
}

/** @param {string[]} id */
function runNamed(id) {
  return report.runs.find((run) => idOf(run).every((part, index) => part === id[index]));
}

/** @param {object} place a finding, a listed instruction, a function's coverage or an entry */
function functionIdOf(place) {
  return [place.module ?? "", place.function, place.which ?? ""];
}

function keyOf(place) {
  return functionIdOf(place).join("\0");
}

function labelOfFunction(place) {
  const where = [place.module, place.which].filter(Boolean).join(", ");
  return (place.demangled ?? place.function) + (where && ` (${where})`);
}

function fullName(place) {
  return (
    place.demangled && element("p.faint", `${place.demangled} is the symbol ${place.function}`)
  );
}

/** Those with findings first. @returns {Map<string, FunctionEntry>} by keyOf */
function functionsOf(run) {
  if (run.functions) return run.functions;
  run.functions = new Map();
  const entryOf = (place) => {
    const key = keyOf(place);
    if (!run.functions.has(key)) {
      const { function: name, demangled, module, which } = place;
      run.functions.set(key, {
        function: name,
        demangled,
        module,
        which,
        findings: [],
        listing: [],
      });
    }
    return run.functions.get(key);
  };
  for (const finding of run.all) entryOf(finding).findings.push(finding);
  for (const instruction of run.listing ?? []) entryOf(instruction).listing.push(instruction);
  for (const coverage of run.coverage ?? []) entryOf(coverage).coverage = coverage;
  return run.functions;
}

function functionRoute(run, place) {
  return ["function", ...idOf(run), ...functionIdOf(place)];
}

/** @param {string[]} id of a run, then of its function */
function functionNamed(id) {
  const run = runNamed(id);
  return { run, entry: run && functionsOf(run).get(id.slice(3, 6).join("\0")) };
}

function coverageOf(run) {
  const [checked, all] = ["checked", "instructions"].map((key) => sumOf(run.coverage, key));
  const count = (keep) => run.coverage.filter(keep).length.toLocaleString("en");
  return (
    `${percent(checked, all)}, or ${checked.toLocaleString("en")} of ${counted(all, "instruction")}` +
    ` in ${counted(run.coverage.length, "function")}; ${count((each) => !each.checked)} never` +
    ` reached, ${count((each) => !each["has-table"])} with no table entry`
  );
}

function fails(finding) {
  return !finding.expected && (Boolean(finding.verdict) || report.limits["fail-on-guard"]);
}

function whatOf(finding) {
  return finding.verdict ?? `guard ${finding.outcome}`;
}

function nameOf(finding) {
  const last = finding.last === finding.first ? "" : `..${hex(finding.last)}`;
  const name = brief(finding.demangled ?? finding.function);
  return `${name}+${hex(finding.first)}${last}: ${whatOf(finding)}`;
}

function factsOf(finding) {
  const { run } = finding;
  return [
    `${run.walker} on ${run.arch}`,
    run.input,
    finding.module,
    finding.which,
    finding.phase !== "unknown" && finding.phase,
    counted(finding.count, "time"),
    finding.baselined ? "in the baseline" : finding.expected && "its scenario expects it",
  ]
    .filter(Boolean)
    .join(", ");
}

/** Within its function. */
function findingIdOf(finding) {
  return [hex(finding.first), finding.verdict ?? finding.outcome, finding.cause ?? ""];
}

/** @param {number} [offset] of one of its instructions */
function findingLink(finding, text, offset) {
  const route = [
    "finding",
    ...idOf(finding.run),
    ...functionIdOf(finding),
    ...findingIdOf(finding),
  ];
  return link(offset === undefined ? route : [...route, hex(offset)], text);
}

/** @param {string} title @param {object[]} findings */
function findingList(title, findings) {
  return list(
    title,
    findings,
    (finding) => [
      findingLink(finding, nameOf(finding)),
      element("span.faint", ` (${factsOf(finding)})`),
    ],
    (finding) =>
      [nameOf(finding), factsOf(finding), finding.function, finding.demangled, finding.source].join(
        " ",
      ),
  );
}

/** The user's own come first. @param {object[]} runs */
function findingLists(runs) {
  const all = runs.flatMap((run) => run.all);
  const from = (origin) => all.filter((finding) => fails(finding) && finding.origin === origin);
  return [
    findingList("Unexpected findings", from(undefined)),
    findingList("In the toolchain's stubs, which --own-code leaves out", from("toolchain")),
    findingList("In system libraries, which --own-code leaves out", from("system")),
    findingList(
      "Findings that the baseline accepts",
      all.filter((finding) => finding.baselined),
    ),
  ];
}

function trailTo(run) {
  return [OVERVIEW, [["runs", run.walker, run.arch], `${run.walker} on ${run.arch}`]];
}
