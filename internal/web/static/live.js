// Keeps a page current and sends its forms without a reload. Every page works without it.
// @ts-check

const REFRESH_MS = 3000;
const NOTICE_MS = 8000;

/** @type {(selector: string) => HTMLElement} */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));

/** Rises with each request, so that a slow answer cannot replace a later one. */
let latest = 0;
let sending = false;
let noticeTimer = 0;

/** @type {(node: Node) => string} */
const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/**
 * Changes a node in place to match another, so that what stays keeps its focus,
 * scroll position, selection and typed text.
 * @param {Node} node
 * @param {Node} model
 */
function morph(node, model) {
  if (node.isEqualNode(model)) return;
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  if (node.nodeName === "NOSCRIPT") return;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }

  const wanted = [...model.childNodes];
  const wantedIDs = new Set(wanted.map(idOf));
  /** @type {Map<string, ChildNode>} */
  const byID = new Map();
  for (const child of [...node.childNodes]) {
    if (!idOf(child)) continue;
    if (wantedIDs.has(idOf(child))) byID.set(idOf(child), child);
    else child.remove();
  }
  let next = node.firstChild;
  for (const child of wanted) {
    const match = idOf(child) ? byID.get(idOf(child)) : next && !idOf(next) ? next : undefined;
    byID.delete(idOf(child));
    if (match?.nodeName !== child.nodeName) {
      node.insertBefore(child, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else node.insertBefore(match, next);
    morph(match, child);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
  if (node instanceof HTMLSelectElement && node.form?.id === "filters") {
    node.value = node.querySelector("[selected]")?.getAttribute("value") ?? "";
  }
}

/**
 * Shows a newer copy of this page. Focus follows a row that moves to another section.
 * @param {Document} page
 */
function show(page) {
  const focused = document.activeElement;
  const row = focused?.closest("tr[id]");
  document.title = page.title;
  for (const part of ["#main", "#preferences"]) morph(find(part), /** @type {Element} */ (page.querySelector(part)));
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    const heir = focused.isConnected
      ? focused
      : (document.getElementById(focused.id) ?? document.getElementById(row?.id ?? "")?.querySelector("a") ?? find("#main"));
    heir.focus({ preventScroll: true });
  }
}

/** @param {Document} page */
function announce(page) {
  const news = page.querySelector("#notice");
  if (!news?.textContent) return;
  const notice = find("#notice");
  notice.className = news.className;
  notice.textContent = news.textContent;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}

/**
 * @param {string} address
 * @param {RequestInit} [options]
 * @returns {Promise<Document | undefined>} nothing when the agent gave no page
 */
async function load(address, options) {
  const number = ++latest;
  const response = await fetch(address, options).catch(() => undefined);
  const text = await response?.text().catch(() => "");
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  if (response?.status === 401) location.reload();
  announce(page);
  if (number !== latest) return undefined;
  const answered = response !== undefined && response.status < 429 && page.querySelector("#main") !== null;
  find("#stale").hidden = answered;
  // An error page does not replace the last good one, but its banners say what is wrong.
  const problems = page.querySelector("#problems");
  if (problems && !answered) morph(find("#problems"), problems);
  return answered ? page : undefined;
}

async function refresh() {
  const page = await load(location.href, { signal: AbortSignal.timeout(10 * REFRESH_MS) });
  if (page) show(page);
}

/** @type {(form: HTMLFormElement, button?: HTMLElement | null) => URLSearchParams} */
const fieldsOf = (form, button) =>
  new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));

/** @param {SubmitEvent} event */
async function send(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.getAttribute("action") !== "/act") return;
  event.preventDefault();
  if (sending) return;
  sending = true;
  event.submitter?.setAttribute("aria-busy", "true");
  const page = await load("/act", { method: "POST", body: fieldsOf(form, event.submitter) });
  event.submitter?.removeAttribute("aria-busy");
  sending = false;
  dialog.close();
  const question = page?.querySelector("#question");
  if (question) {
    dialog.replaceChildren(question);
    dialog.showModal();
  } else if (page) {
    show(page);
  }
}

/** @param {Event} event */
function filter({ target }) {
  if (!(target instanceof HTMLSelectElement) || target.form?.id !== "filters") return;
  const query = new URLSearchParams([...fieldsOf(target.form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh();
}

async function poll() {
  if (!document.hidden && !sending) await refresh();
  setTimeout(poll, REFRESH_MS);
}

if (find("#main").hasAttribute("data-live")) {
  // Left in the address, a preference would undo each later choice in another tab.
  const address = new URL(location.href);
  for (const name of ["lang", "theme"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);

  announce(document);
  document.addEventListener("submit", send);
  document.addEventListener("change", filter);
  document.addEventListener("visibilitychange", () => document.hidden || sending || refresh());
  dialog.addEventListener("click", (event) => {
    if (event.target !== dialog.querySelector("#cancel")) return;
    event.preventDefault();
    dialog.close();
  });
  setTimeout(poll, REFRESH_MS);
}
