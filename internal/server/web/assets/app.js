// Every page and action works without this script. It adds live updates, dialogs,
// search as you type, and the choice of a theme.
import { keepFocus } from "./focus.js";
import { follow } from "./live.js";
import { parse } from "./morph.js";

const main = document.getElementById("main");
const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");

const typingDelay = 200;
const toastLife = 5000;

let toastTimer;

function say(words) {
  toast.textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), toastLife);
}

// showForm puts an answer's form in the dialog, which lies outside the part of the
// page that updates. It reports whether the answer had one.
async function showForm(answer) {
  const form = parse(await answer.text()).getElementById("form");
  if (!form) return false;
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
  form.querySelector("[autofocus]")?.focus();
  return true;
}

function complain(form, words) {
  form.querySelector("[role=alert]")?.remove();
  const alert = Object.assign(document.createElement("p"), { className: "callout bad", role: "alert", textContent: words });
  form.querySelector(".buttons").before(alert);
}

let returnFocus;

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-action], a[data-locked], dialog [data-close]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (dialog.contains(link)) return dialog.close();
  returnFocus = keepFocus(link);
  if (!(await fetch(link.href).then(showForm, () => false))) location.assign(link.href);
});

dialog.addEventListener("close", () => returnFocus?.());

// Links that look like buttons answer to Space as buttons do.
document.addEventListener("keydown", (event) => {
  if (event.key !== " " || !event.target.matches("a.button")) return;
  event.preventDefault();
  if (!event.repeat) event.target.click();
});

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual" });
    if (answer.type === "opaqueredirect") {
      dialog.close();
      say(form.dataset.done);
    } else if (!(await showForm(answer.clone()))) {
      const cause = parse(await answer.text()).querySelector("#problem p");
      complain(form, cause?.textContent ?? (answer.status === 401 ? "You are signed out. Reload the page to sign in." : `The server answered ${answer.status}.`));
    }
  } catch {
    complain(form, "Sluice did not answer. Look at the history before you try again.");
  }
  button.disabled = false;
});

let typing;

main.addEventListener("input", ({ target }) => {
  if (target.id !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    const url = new URL(location.href);
    if (target.value) url.searchParams.set("q", target.value);
    else url.searchParams.delete("q");
    history.replaceState(null, "", url);
    follow();
  }, typingDelay);
});

main.addEventListener("change", ({ target }) => {
  if (target.id === "namespace") target.form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || dialog.open || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.select();
  search.focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("sluice-theme", dataset.theme);
});
