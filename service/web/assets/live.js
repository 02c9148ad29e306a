// @ts-check
// Keeps the dashboard current, and adds keyboard shortcuts and Copy buttons. Pages work without it.

const REFRESH_MS = 3000;

/** What the service last sent for each live region, so that an unchanged one is left alone. */
const rendered = new Map(
  [...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]),
);

/**
 * Replaces a region's content, and keeps the reader's place in it.
 * @param {Element} region
 * @param {Element} fresh
 */
function update(region, fresh) {
  const selection = getSelection();
  const isSelected = selection && !selection.isCollapsed && region.contains(selection.anchorNode);
  if (isSelected || rendered.get(region.id) === fresh.innerHTML) return;

  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const twins = (/** @type {Element} */ root) =>
    [...root.querySelectorAll(focused?.tagName ?? "a")].filter(
      (other) => identity(other) === identity(focused),
    );
  const place = focused ? twins(region).indexOf(focused) : -1;
  const scrolled = [...region.querySelectorAll(".scroll, .log")].map((box) => ({
    left: box.scrollLeft,
    top: box.scrollTop,
  }));

  rendered.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".scroll, .log").forEach((box, index) => {
    box.scrollTo(scrolled[index] ?? {});
  });
  const twin = twins(region)[place];
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/**
 * What a link or a button does.
 * @param {Element | null} element
 */
function identity(element) {
  return [
    element?.getAttribute("href"),
    element?.getAttribute("value"),
    element?.closest("form")?.getAttribute("action"),
  ].join(" ");
}

async function refresh() {
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    const signedOut =
      response?.redirected === true && new URL(response.url).pathname === "/sign-in";
    document.getElementById("signed-out")?.toggleAttribute("hidden", !signedOut);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("offline")?.toggleAttribute("hidden", text !== null);
    const page = new DOMParser().parseFromString(text ?? "", "text/html");
    for (const region of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(region.id);
      if (fresh) update(region, fresh);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

if (rendered.size > 0) setTimeout(refresh, REFRESH_MS);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement)
    return;
  if (event.key === "/") {
    event.preventDefault();
    (document.getElementById("search") ?? document.getElementById("find"))?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("a.row")];
    const next =
      rows[rows.indexOf(document.activeElement ?? document.body) + (event.key === "j" ? 1 : -1)];
    if (next instanceof HTMLElement) next.focus();
  }
});

// Browsers offer the clipboard on localhost and over HTTPS only.
document.documentElement.classList.toggle("can-copy", isSecureContext);
addEventListener("click", async ({ target }) => {
  if (!(target instanceof Element && target.matches(".copy"))) return;
  await navigator.clipboard.writeText(target.previousElementSibling?.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
