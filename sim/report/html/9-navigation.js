// The address's fragment names the page by what it shows, so a link holds in another report too.

const pages = new Map([
  ["", overviewPage],
  ["overview", overviewPage],
  ["runs", runsPage],
  ["guard", guardPage],
  ["functions", functionsPage],
  ["function", functionPage],
  ["finding", findingPage],
]);

/** @returns {Page} */
function missingPage(parts) {
  return {
    title: "Not in this report",
    trail: [OVERVIEW],
    body: element(
      "p.banner.warning",
      `The link asks for: ${parts.filter(Boolean).join(", ")}. `,
      "It may come from a report of other code, or one made with other options.",
    ),
  };
}

/** @param {string} fragment @returns {Page} */
function pageAt(fragment) {
  try {
    const [name, ...parts] = fragment.split("/").map(decodeURIComponent);
    return pages.get(name)?.(...parts) || missingPage([name, ...parts]);
  } catch (error) {
    if (error instanceof URIError) return missingPage([fragment]);
    throw error;
  }
}

/** @param {string} fragment */
function build(fragment) {
  refreshers = [];
  const { title, trail, body } = pageAt(fragment);
  const heading = Object.assign(element("h1", title), { tabIndex: -1 });
  return {
    title,
    crumbs: element(
      "div",
      trail.map(([route, text]) => [link(route, text), " › "]),
    ),
    content: element("div", heading, body),
    focus: heading,
    scroll: 0,
  };
}

/** Pages are kept as the reader left them: filter, opened lists, focus and scroll. */
const views = new Map();
let view;

function show() {
  if (view) view.scroll = scrollY;
  if (view?.content.contains(document.activeElement)) view.focus = document.activeElement;
  const fragment = location.hash.slice(1) || "overview";
  if (!views.has(fragment)) views.set(fragment, build(fragment));
  view = views.get(fragment);
  document.title = printable(view.title);
  document.querySelector("nav").replaceChildren(view.crumbs);
  document.querySelector("main").replaceChildren(view.content);
  // A table that is wider than the window must be reachable, to be scrolled by the arrow keys.
  for (const box of document.querySelectorAll(".scroll"))
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  view.focus.focus({ preventScroll: true });
  scrollTo(0, view.scroll);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") [...document.querySelectorAll("nav a")].pop()?.click();
  if (event.key === "/" && document.querySelector("input")) {
    event.preventDefault();
    document.querySelector("input").focus();
  }
});
show();
