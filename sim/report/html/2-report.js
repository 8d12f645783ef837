// The JSON report of docs/reports.md, and what the pages share.

/** @typedef {Record<string, number>} Tally */
/** @typedef {{title: string, trail: [route: (string | number)[], text: string][], body: *}} Page */

async function unpack() {
  const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (character) =>
    character.charCodeAt(0),
  );
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const { program, report } = await unpack();
report.runs.forEach((run, index) => {
  run.index = index;
  run.all = [...run.findings, ...(run["guard-findings"] ?? [])];
  run.all.forEach((finding, number) => Object.assign(finding, { run, number }));
});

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

/** A sign, so that colour is never the only cue. @param {string} verdict */
function labelOf(verdict) {
  return `${{ good: "✓", warning: "–", bad: "✗" }[toneOf([verdict])]} ${verdict}`;
}

function fails(finding) {
  return !finding.expected && (Boolean(finding.verdict) || report.limits["fail-on-guard"]);
}

function nameOf(finding) {
  const last = finding.last === finding.first ? "" : `..${hex(finding.last)}`;
  return (
    `${finding.function}+${hex(finding.first)}${last}: ` +
    (finding.verdict ?? `guard ${finding.outcome}`)
  );
}

function factsOf(finding) {
  const { run } = finding;
  return [
    `${run.walker} on ${run.arch}`,
    run.input,
    finding.module,
    finding.phase !== "unknown" && finding.phase,
    counted(finding.count, "time"),
    finding.baselined ? "in the baseline" : finding.expected ? "expected" : "unexpected",
  ]
    .filter(Boolean)
    .join(", ");
}

function findingLink(finding, text) {
  return link(["finding", finding.run.index, finding.number], text);
}

function findingItem(finding) {
  return [findingLink(finding, nameOf(finding)), element("span.faint", ` (${factsOf(finding)})`)];
}

function trailTo(run) {
  return [
    [[], "Overview"],
    [["runs", run.walker, run.arch], `${run.walker} on ${run.arch}`],
  ];
}
