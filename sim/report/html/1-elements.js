// The scripts of this folder are joined, in the order of their names, into one module.

/**
 * Spells out control and direction-changing characters.
 * @param {string | number} text
 */
function printable(text) {
  return String(text).replace(
    /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) =>
      Array.from(
        new TextEncoder().encode(character),
        (byte) => `\\x${byte.toString(16).padStart(2, "0")}`,
      ).join(""),
  );
}

/**
 * The only way in which the report's strings reach the page: as text nodes.
 * @param {string} name a tag, then any classes after dots
 * @param {...*} children nodes, text, and arrays of them; null and false are left out
 * @returns {HTMLElement}
 */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity))
    if (child != null && child !== false)
      node.append(child instanceof Node ? child : printable(child));
  return node;
}

/** @param {(string | number)[]} route @param {...*} children */
function link(route, ...children) {
  return Object.assign(element("a", children), {
    href: `#${route.map(encodeURIComponent).join("/")}`,
  });
}

/** @param {string} classes @param {string[]} headings @param {HTMLElement[]} rows */
function table(classes, headings, rows) {
  const head = headings.map((text) => Object.assign(element("th", text), { scope: "col" }));
  return element(
    "div.scroll",
    element(`table.${classes}`, element("thead", element("tr", head)), element("tbody", rows)),
  );
}

/** @param {string} text */
function rowHeading(text) {
  return Object.assign(element("th", text), { scope: "row" });
}

/** @param {string} title @param {...*} children */
function section(title, ...children) {
  return element("section", element("h2", title), children);
}

/** Long template arguments become <…>, in a name or in a sentence. @param {string} text */
function withoutArguments(text) {
  let [result, kept, start, depth] = ["", 0, 0, 0];
  for (const { 0: sign, index } of text.matchAll(/operator[<>]+|->|[<>]/g)) {
    if (sign === "<" && (depth || /\w/.test(text[index - 1] ?? "")) && !depth++) start = index;
    if (sign === ">" && depth && !--depth && index - start > 40) {
      result += `${text.slice(kept, start)}<…>`;
      kept = index + 1;
    }
  }
  return result + text.slice(kept);
}

/** A name that is still very long loses its middle, so that its start and offset stay in view. */
function brief(text) {
  const characters = [...withoutArguments(text)];
  return characters.length <= 110
    ? characters.join("")
    : `${characters.slice(0, 70).join("")}…${characters.slice(-35).join("")}`;
}

/** A command that the keyboard can reach, and that is copied with its spaces as they are. */
function commandBox(command) {
  const code = Object.assign(element("code", command), { tabIndex: 0 });
  const select = () => getSelection().selectAllChildren(code);
  const copy = element("button", "Copy");
  code.addEventListener("focus", select);
  copy.addEventListener("click", () => {
    select();
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  });
  return element("div.command", code, copy);
}

/** @param {number} number */
function hex(number) {
  return `0x${number.toString(16)}`;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Never rounded to all or nothing. @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = (100 * part) / whole;
  if (part === 0 || part === whole) return `${share}%`;
  return share < 0.1 ? "<0.1%" : share > 99.9 ? ">99.9%" : `${share.toFixed(1)}%`;
}
