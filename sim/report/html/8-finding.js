// One finding, with the picture that `walkcheck explain` prints.

function codeTable(code, run) {
  const marks = { pc: "pc ▶", blamed: "blamed ▶" };
  return table(
    "code.disassembly",
    ["", "address", "instruction", "verdict", "table rule"],
    code.map((line) =>
      element(
        line.mark ? "tr.marked" : "tr",
        element("td", marks[line.mark]),
        element("td.label", brief(line.at)),
        element("td.label", brief(line.text)),
        element(
          `td.${toneOf(line.verdicts)}`,
          line.verdicts.map((verdict) => labelOf(verdict, run)).join(", ") || "-",
        ),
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
        element(
          "td.label",
          brief(value.label ?? ""),
          value.note && element("strong", ` ◀ ${value.note}`),
        ),
      ),
    ),
  );
}

/** @param {{frames: object[], "true-depth": number, "walked-depth": number}} picture */
function frameTable(picture) {
  const cell = (frame, side, depth) =>
    element("td.name", frame[side] ? brief(frame[side]) : frame.index === depth && "(end)");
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
    if (!frame) return undefined;
    const name = frame.demangled ?? frame.function;
    return (
      (name ? `${name}+${hex(frame.offset)}` : frame.pc) + (frame.value ? ` [${frame.value}]` : "")
    );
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
  ["exidx", "the .ARM.exidx entry, which cannot describe prologues or epilogues; cfi is right"],
  ["sframe", "the .sframe entry; .eh_frame is right"],
  ["compact-unwind", "the compact unwind entry; __eh_frame is right"],
  ["walker", "the walker: a strict walk of the same table is right here"],
  ["program", "the program: it lost its caller's value, which no unwind rule can bring back"],
]);

function advice(finding) {
  const facts = Object.entries({
    [`At +${hex(finding.offset ?? finding.first)}`]: finding.instruction,
    Source: finding.source,
    Verdicts: Object.entries(finding.verdicts ?? {})
      .map(([verdict, count]) => `${verdict} ×${count}`)
      .join(", "),
    Detail: finding.detail,
    Declared: finding["declared-rule"],
    "Should be": finding["right-rule"],
    Directives: finding.directives,
    "At fault": culprits.get(finding["at-fault"]) ?? finding["at-fault"],
    "Fired on":
      finding.location &&
      !finding.picture &&
      `${finding.location} = ${finding.value}, really: ${finding.cause}`,
    Guard: finding.outcome && !finding.picture && `it ${guardMeanings[finding.outcome]}`,
  }).filter(([, text]) => text);
  return (
    facts.length > 0 &&
    element(
      "ul",
      facts.map(([label, text]) =>
        element("li", element("strong", label), `: ${withoutArguments(text)}`),
      ),
    )
  );
}

function stacksOf(finding, picture) {
  if (picture) return section("Stacks", frameTable(picture));
  if (!finding.truth) return null;
  const stacks = framesWithoutPicture(finding);
  // A register that the program hands back changed is found without any walk.
  return !finding.walked && finding["at-fault"] === "program"
    ? list("True stack", stacks.frames, ({ truth }) => truth)
    : section("Stacks", frameTable(stacks));
}

function machineOf(picture, run) {
  return [
    section(
      `Code at step ${picture.step}`,
      codeTable(picture.code, run),
      picture.note && element("p.faint", picture.note),
    ),
    element(
      "div.columns",
      section("Stack memory", valueTable("slot", picture.slots)),
      section("Registers", valueTable("register", picture.registers)),
    ),
  ];
}

function whyNoPicture(run) {
  return element(
    "p.banner.no-picture",
    "No picture of code, registers and memory: ",
    run.all.some((finding) => finding.picture)
      ? "a run has at most 200, your own code's first, and only of faults that a replay repeats."
      : "this run has none, as when it is merged from JSON made without --detail all.",
    run.replay && " The command draws it.",
  );
}

/** As wk_finding_command words it. */
function replayOf(finding, { step, address }) {
  const replay = finding.replay ?? finding.run.replay;
  const blamed = address && !replay?.startsWith("corpus:") ? ` --blamed ${address}` : "";
  return (
    replay && section("Replay", commandBox(`${program} explain --step ${step}${blamed} ${replay}`))
  );
}

/** One instruction of a finding, other than the one that the finding itself pictures. */
function instructionView(finding, instruction) {
  const { picture, step, text, offset } = instruction;
  const verdicts = verdictsOf(instruction).map((verdict) => labelOf(verdict, finding.run));
  return {
    title: `${brief(finding.demangled ?? finding.function)}+${hex(offset)}: ${text}`,
    about: [
      element("p", `Walks from here: ${verdicts.join(", ")}.`),
      element("p", "One instruction of ", findingLink(finding, nameOf(finding)), "."),
    ],
    picture,
    stacks: picture && stacksOf(finding, picture),
    replay: step && replayOf(finding, instruction),
  };
}

function wholeView(finding) {
  return {
    title: nameOf(finding),
    about: advice(finding),
    picture: finding.picture,
    stacks: stacksOf(finding, finding.picture),
    replay: replayOf(finding, finding),
  };
}

/**
 * @param {...string} id of a run, its function and its finding, and perhaps an offset
 * @returns {Page | undefined}
 */
function findingPage(...id) {
  const { run, entry } = functionNamed(id);
  const finding = entry?.findings.find((each) => `${findingIdOf(each)}` === `${id.slice(6, 9)}`);
  if (!finding) return undefined;
  const instruction = entry.listing.find(
    ({ offset }) => hex(offset) === id[9] && offset !== (finding.offset ?? finding.first),
  );
  const { title, about, picture, stacks, replay } = instruction
    ? instructionView(finding, instruction)
    : wholeView(finding);
  return {
    title,
    trail: [...trailTo(run), [functionRoute(run, entry), brief(labelOfFunction(entry))]],
    body: [
      element("p.faint", factsOf(finding)),
      element(
        "div.halves",
        element("div", stacks, replay),
        element(
          "div",
          picture ? element("p.banner.cause", withoutArguments(picture.cause)) : whyNoPicture(run),
          about,
        ),
      ),
      picture && machineOf(picture, run),
      fullName(finding),
    ],
  };
}
