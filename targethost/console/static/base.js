// Keeps a page that the server rendered fresh, and sends its forms without a reload.
//
//   data-live      on an element with an id: its children follow the server's. One whose HTML
//                  there has not changed is left alone, with what is typed or open in it.
//   data-load=URL  on an element with an id: it is filled from the element of that id at URL,
//                  at once or, inside a closed <details>, when that opens.
//   data-confirm   on a form: the question to ask first.
//   data-navigate  on a form: it is left to the browser.

const refreshEvery = 1000; // milliseconds
const served = new WeakMap(); // an element's HTML as it came
const base = new URL(document.baseURI).pathname;
const byId = (id) => document.getElementById(id);
let formsSent = 0; // a refresh that a form has overtaken is dropped

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

const fetchQuietly = (url) => fetchPage(url, { headers: { "Console-Refresh": "1" } });

function relative(time) {
  const seconds = (Date.now() - time) / 1000, span = Math.abs(seconds);
  if (span >= 86400) return time.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  if (seconds > -1 && seconds < 10) return "just now";
  const [unit, name] = span < 60 ? [1, "s"] : span < 3600 ? [60, "min"] : [3600, "h"];
  const amount = `${Math.floor(span / unit)} ${name}`;
  return seconds < 0 ? `in ${amount}` : `${amount} ago`;
}

function showTimes() {
  for (const element of document.querySelectorAll("time[data-relative], time[datetime]:not([title])")) {
    const time = new Date(element.dateTime);
    element.title ||= time.toLocaleString();
    const text = "relative" in element.dataset ? relative(time) : time.toLocaleTimeString([], { hour12: false });
    if (element.textContent !== text) element.textContent = text;
  }
}

async function load(element) {
  const url = element.dataset.load;
  delete element.dataset.load;
  try {
    const { page } = await fetchQuietly(url);
    element.replaceChildren(...(page.getElementById(element.id) ?? page.getElementById("problem")).childNodes);
    showTimes();
  } catch {
    element.dataset.load = url; // for the next refresh
  }
}

// settle does what new content needs.
function settle() {
  for (const child of document.querySelectorAll("[data-live] > *")) {
    if (!served.has(child)) served.set(child, child.outerHTML);
  }
  for (const element of document.querySelectorAll("[data-load]")) {
    if (!element.closest("details:not([open])")) load(element);
  }
  showTimes();
  const waiting = [...document.querySelectorAll(".count")].reduce((sum, count) => sum + Number(count.textContent), 0);
  document.title = (waiting ? `(${waiting}) ` : "") + document.title.replace(/^\(\d+\) /, "");
}

function follow(region, fresh) {
  const old = new Map([...region.children].map((child) => [served.get(child), child]));
  const wanted = [...fresh.children].map((child) => {
    const same = old.get(child.outerHTML);
    old.delete(child.outerHTML);
    served.set(child, child.outerHTML);
    return same ?? child;
  });
  if (wanted.length === region.children.length && wanted.every((child, i) => child === region.children[i])) return;
  const link = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
  for (const child of [...region.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, i) => child === region.children[i] || region.insertBefore(child, region.children[i] ?? null));
  if (link) region.querySelector(`[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
  region.dispatchEvent(new Event("moved", { bubbles: true }));
}

function followAll(page) {
  for (const count of document.querySelectorAll(".count")) {
    count.textContent = page.getElementById(count.id)?.textContent ?? "";
  }
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh) continue;
    follow(region, fresh);
    region.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  }
  settle();
}

async function refresh() {
  const sent = formsSent, began = performance.now();
  try {
    const { response, page } = await fetchQuietly(document.querySelector("[data-live]") ? location.href : "status");
    if (response.status === 401) return location.reload();
    byId("offline").hidden = response.ok;
    if (response.ok && sent === formsSent) followAll(page);
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(refresh, Math.max(refreshEvery, 4 * (performance.now() - began))); // a costly page asks less often
}

let noticeTimer;
function notify(text, tone = "") {
  Object.assign(byId("notice"), { textContent: text, className: `toast ${tone}` });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").textContent = ""), tone ? 20000 : 8000);
}

// arrive shows the page that a form has led to.
function arrive(form, response, page) {
  if (!response.ok) return notify(page.getElementById("problem")?.textContent ?? page.body.textContent, "bad");
  const samePage = response.redirected && response.url === location.href.split("#")[0];
  if (samePage && form.closest("[data-live]")) {
    form.reset();
    followAll(page);
  } else {
    if (response.redirected && !samePage) {
      history.pushState(null, "", response.url);
      addEventListener("popstate", () => location.reload());
    }
    document.title = page.title;
    for (const id of ["main", "areas"]) byId(id).replaceWith(page.getElementById(id));
    scrollTo(0, 0);
    settle();
  }
  // Never the next form: a key that is pressed twice must not answer two questions.
  if (!form.isConnected) byId("main").focus({ preventScroll: true });
  notify(page.getElementById("notice").textContent);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || "navigate" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.ariaBusy = "true";
  try {
    const { response, page } = await fetchPage(action, { method: "POST", body });
    formsSent++;
    form.ariaBusy = null;
    arrive(form, response, page);
  } catch {
    form.ariaBusy = null;
    notify("The console did not answer. Check whether that took effect.", "bad");
  }
});

document.addEventListener("toggle", settle, true);

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A link to a card lacks the session's path. Unlike a cookie, this store belongs to one port.
async function resume(card) {
  const session = localStorage.getItem("session");
  if (session?.startsWith(base) && (await fetchQuietly(session + "status")).response.ok) {
    location.replace(session + (card && `approvals#card-${encodeURIComponent(card)}`));
  }
}

if (byId("areas")) {
  localStorage.setItem("session", base);
  settle();
  notify(byId("notice").textContent);
  setTimeout(refresh, refreshEvery);
} else if (byId("entry") && !byId("problem")) {
  resume(byId("entry").dataset.card);
}
