// The address's fragment names the page, so Back and bookmarks work.

const pages = new Map([
  ["runs", runsPage],
  ["function", functionPage],
  ["finding", findingPage],
]);

/** @returns {Page} */
function currentPage() {
  try {
    const [name, ...parts] = location.hash.slice(1).split("/").map(decodeURIComponent);
    return pages.get(name)?.(...parts) ?? overviewPage();
  } catch (error) {
    if (error instanceof URIError) return overviewPage();
    throw error;
  }
}

function show() {
  const { title, trail, body } = currentPage();
  const heading = Object.assign(element("h1", title), { tabIndex: -1 });
  document.title = printable(title);
  document.querySelector("nav").replaceChildren(
    element(
      "div",
      trail.map(([route, text]) => [link(route, text), " › "]),
    ),
  );
  document.querySelector("main").replaceChildren(heading, element("div", body));
  // A table that is wider than the window must be reachable, to be scrolled by the arrow keys.
  for (const box of document.querySelectorAll(".scroll"))
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  heading.focus();
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") [...document.querySelectorAll("nav a")].pop()?.click();
});
show();
