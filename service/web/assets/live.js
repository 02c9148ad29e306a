// @ts-check
// Keeps the dashboard current, and adds keyboard shortcuts, ranges of rows and Copy buttons. Pages work without it.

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
  if (isSelected || region.querySelector(":checked") || rendered.get(region.id) === fresh.innerHTML)
    return;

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
  const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
  const row = document.activeElement?.closest("tbody tr");
  if (event.key === "/") {
    event.preventDefault();
    (document.getElementById("search") ?? document.getElementById("find"))?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("a.row")];
    const next =
      rows[
        rows.indexOf(row?.querySelector("a.row") ?? document.body) + (event.key === "j" ? 1 : -1)
      ];
    if (next instanceof HTMLElement) next.focus();
  } else if (event.key === "x") {
    boxes(row ?? undefined)[0]?.click();
  } else if (event.key === "X") {
    document.getElementById("matching")?.click();
  } else if (event.key === "n" && document.querySelector("#bugs :checked")) {
    event.preventDefault();
    document.getElementById("note")?.focus();
  }
});

/**
 * The boxes that select a bug each.
 * @param {ParentNode} [within]
 */
function boxes(within) {
  return [...(within?.querySelectorAll("input[name=bug]") ?? [])].filter(
    (box) => box instanceof HTMLInputElement,
  );
}

/** @type {HTMLInputElement | undefined} The other end of a range that Shift selects. */
let lastBox;
addEventListener("click", ({ target, shiftKey }) => {
  if (!(target instanceof HTMLInputElement && target.matches("#bugs [type=checkbox]"))) return;
  const [all, matching] = [boxes(document), document.querySelector("#matching")];
  const ends = [all.indexOf(target), all.indexOf((shiftKey && lastBox) || target)];
  const isRow = target.name === "bug";
  const range = isRow ? all.slice(Math.max(0, Math.min(...ends)), Math.max(...ends) + 1) : all;
  for (const box of range) box.checked = target.checked;
  lastBox = isRow ? target : undefined;
  if (matching instanceof HTMLInputElement) {
    matching.checked &&= target === matching;
    const count = all.filter((box) => box.checked).length;
    const label = document.getElementById("selected");
    if (label) label.textContent = matching.checked ? "All that match:" : `${count} selected:`;
  }
});

document.documentElement.classList.add("scripted");
// Browsers offer the clipboard on localhost and over HTTPS only.
document.documentElement.classList.toggle("can-copy", isSecureContext);
addEventListener("click", async ({ target }) => {
  if (!(target instanceof Element && target.matches(".copy"))) return;
  await navigator.clipboard.writeText(target.previousElementSibling?.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
