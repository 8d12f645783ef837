// Lists that may be long. Each draws only its first items, and answers to the page's filter.

const ITEMS_ADDED = 500;

/** For each list of the page being built, a function that applies a filter's words to it. */
let refreshers = [];

/**
 * Fills `container`, and returns the button that shows more.
 * @template T @param {HTMLElement} container @param {T[]} items @param {(item: T) => Node} draw
 * @param {{first: number, wordsOf?: (item: T) => string, heading?: HTMLElement}} options
 */
function paged(container, items, draw, { first, wordsOf, heading }) {
  const more = element("button");
  let matching = items;
  let shown = 0;
  const add = (count) => {
    const added = matching.slice(shown, shown + count).map(draw);
    container.append(...added);
    shown += added.length;
    more.hidden = shown === matching.length;
    more.textContent = `Show more (${(matching.length - shown).toLocaleString("en")} left)`;
    return added;
  };
  more.addEventListener("click", () => add(ITEMS_ADDED)[0].querySelector("a")?.focus());
  const tally = element("span.faint");
  heading?.append(tally);
  const refresh = (words) => {
    matching = words.length
      ? items.filter((item) => words.every((word) => wordsOf(item).toLowerCase().includes(word)))
      : items;
    const part = words.length ? `${matching.length.toLocaleString("en")} of ` : "";
    tally.textContent = ` (${part}${items.length.toLocaleString("en")})`;
    container.replaceChildren();
    shown = 0;
    add(first);
  };
  refresh([]);
  if (wordsOf) refreshers.push(refresh);
  return more;
}

/**
 * Nothing for no items.
 * @template T @param {string} title @param {T[]} items @param {(item: T) => *} draw
 * @param {(item: T) => string} wordsOf what the filter searches
 */
function list(title, items, draw = (item) => item, wordsOf = String) {
  if (!items.length) return null;
  const [heading, body] = [element("h2", title), element("ul")];
  const drawItem = (item) => element("li", draw(item));
  const more = paged(body, items, drawItem, { first: 30, wordsOf, heading });
  return element("section", heading, body, more);
}

/**
 * The same as a table.
 * @template T @param {string} title @param {string} classes @param {string[]} headings
 * @param {T[]} items @param {(item: T) => HTMLElement} drawRow @param {(item: T) => string} wordsOf
 */
function longTable(title, classes, headings, items, drawRow, wordsOf) {
  if (!items.length) return null;
  const [heading, box] = [element("h2", title), table(classes, headings, [])];
  const more = paged(box.querySelector("tbody"), items, drawRow, { first: 200, wordsOf, heading });
  return element("section", heading, box, more);
}

/** Narrows every list of the page to the items that have all its words. */
function filterBox() {
  const lists = refreshers;
  const input = Object.assign(element("input"), {
    type: "search",
    placeholder: "function, file, verdict, walker…",
  });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const refresh of lists) refresh(words);
  });
  return element("label.filter", "Filter ", input);
}
