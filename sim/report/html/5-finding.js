// One finding, with the picture that `walkcheck explain` prints.

function codeTable(code) {
  const marks = { pc: "pc ▶", blamed: "blamed ▶" };
  return table(
    "code.disassembly",
    ["", "address", "instruction", "verdict", "table rule"],
    code.map((line) =>
      element(
        line.mark ? "tr.marked" : "tr",
        element("td", marks[line.mark]),
        element("td", line.at),
        element("td.label", line.text),
        element(`td.${toneOf(line.verdicts)}`, line.verdicts.map(labelOf).join(", ") || "-"),
        element("td.wraps", line.rule ?? "none"),
      ),
    ),
  );
}

/** @param {string} kind "register" or "slot" @param {object[]} values */
function valueTable(kind, values) {
  const isStack = kind === "slot";
  return table(
    `code.${kind}s`,
    [kind, "value", ...(isStack ? ["walker"] : []), "really"],
    values.map((value) =>
      element(
        `tr.${value.note ? "warning" : ""}.${value.gap ? "boundary" : ""}`,
        element("td", value.name),
        element("td", value.value),
        isStack && element("td", value.read && "read"),
        element("td.label", value.label, value.note && element("strong", ` ◀ ${value.note}`)),
      ),
    ),
  );
}

/** @param {{frames: object[], "true-depth": number, "walked-depth": number}} picture */
function frameTable(picture) {
  const cell = (frame, side, depth) =>
    element("td", frame[side] ?? (frame.index === depth && "(end)"));
  return [
    table(
      "code.frames",
      ["frame", "true stack", "walked"],
      picture.frames.map((frame) =>
        element(
          frame.differs ? "tr.bad" : "tr",
          element("td", `#${frame.index}`, frame.differs && " ✗"),
          cell(frame, "truth", picture["true-depth"]),
          cell(frame, "walked", picture["walked-depth"]),
        ),
      ),
    ),
    element(
      "p.faint",
      `${counted(picture["true-depth"], "true frame")}, ${picture["walked-depth"]} walked.`,
    ),
  ];
}

/** The two stacks of a finding that has no picture, in a picture's form. */
function framesWithoutPicture({ truth, walked, difference }) {
  const placeAt = (stack, index) => {
    const frame = stack?.frames[index - stack.first];
    return frame && (frame.function ? `${frame.function}+${hex(frame.offset)}` : frame.pc);
  };
  const length = Math.max(truth.frames.length, walked?.frames.length ?? 0);
  const frames = Array.from({ length }, (_, row) => row + truth.first).map((index) => ({
    index,
    truth: placeAt(truth, index),
    walked: placeAt(walked, index),
    differs: index === difference,
  }));
  return { frames, "true-depth": truth.depth, "walked-depth": walked?.depth ?? 0 };
}

const culprits = new Map([
  ["table", "the table"],
  ["exidx", "the .ARM.exidx entry, which cannot describe prologues or epilogues"],
  ["sframe", "the .sframe entry; .eh_frame is right"],
  ["compact-unwind", "the compact unwind entry; __eh_frame is right"],
  ["walker", "the walker: a strict walk of the same table is right here"],
  ["program", "the program: it lost its caller's value, which no unwind rule can bring back"],
]);

function advice(finding) {
  const facts = Object.entries({
    Source: finding.source,
    Detail: finding.detail,
    Declared: finding["declared-rule"],
    "Should be": finding["right-rule"],
    "At fault": culprits.get(finding["at-fault"]) ?? finding["at-fault"],
    "Fired on":
      finding.location &&
      !finding.picture &&
      `${finding.location} = ${finding.value}, really: ${finding.cause}`,
  }).filter(([, text]) => text);
  return (
    facts.length > 0 &&
    element(
      "ul",
      facts.map(([label, text]) => element("li", element("strong", label), `: ${text}`)),
    )
  );
}

function pictureOf({ picture, ...finding }) {
  // A register that the program hands back changed is found without any walk.
  if (!picture && !finding.walked && finding["at-fault"] === "program")
    return (
      finding.truth && list("True stack", framesWithoutPicture(finding).frames, ({ truth }) => truth)
    );
  if (!picture)
    return finding.truth && section("Frames", frameTable(framesWithoutPicture(finding)));
  return [
    section(
      `Code at step ${picture.step}`,
      codeTable(picture.code),
      picture.note && element("p.faint", picture.note),
    ),
    element(
      "div.columns",
      section("Stack", valueTable("slot", picture.slots)),
      element(
        "section",
        section("Frames", frameTable(picture)),
        section("Registers", valueTable("register", picture.registers)),
      ),
    ),
  ];
}

/** @param {string} index of a run @param {string} number @returns {Page | undefined} */
function findingPage(index, number) {
  const run = report.runs[Number(index)];
  const finding = run?.all[Number(number)];
  return (
    finding && {
      title: nameOf(finding),
      trail: [...trailTo(run), [["function", run.index, finding.function], finding.function]],
      body: [
        element("p.faint", factsOf(finding)),
        finding.picture && element("p.banner.cause", finding.picture.cause),
        advice(finding),
        pictureOf(finding),
        run.replay &&
          section(
            "Replay",
            element(
              "p",
              element("code", `${program} explain --step ${finding.step} ${run.replay}`),
            ),
          ),
      ],
    }
  );
}
