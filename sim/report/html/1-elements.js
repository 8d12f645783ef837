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

/**
 * Nothing for no items. A long list shows its rest on request.
 * @template T @param {string} title @param {T[]} items @param {(item: T) => *} draw
 */
function list(title, items, draw = (item) => item) {
  const shown = 30;
  const drawAll = (some) =>
    element(
      "ul",
      some.map((item) => element("li", draw(item))),
    );
  const rest = element("details", element("summary", `${items.length - shown} more`));
  rest.addEventListener("toggle", () => rest.append(drawAll(items.slice(shown))), { once: true });
  return (
    items.length > 0 && section(title, drawAll(items.slice(0, shown)), items.length > shown && rest)
  );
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
