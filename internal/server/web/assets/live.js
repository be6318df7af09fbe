// This keeps a page up to date, and says so plainly when it cannot.
import { keepFocus } from "./focus.js";
import { morph, parse } from "./morph.js";

const main = document.getElementById("main");
const dialog = document.getElementById("dialog");
const connection = document.getElementById("connection");
const banner = document.getElementById("stale");

const renewDelay = 200;
const retryDelay = 3000;
// The server speaks every 15 seconds, and only when it has just read the cluster.
const patience = 25000;
// A new stream gets this long to answer, as when a hidden tab is shown again.
const grace = 2000;

let events, retry, opened;
let heard = Date.now();

// follow opens the page's stream. A hidden tab has none, since a browser keeps few
// connections to one host.
export function follow() {
  events?.close();
  clearTimeout(retry);
  opened = undefined;
  if (!main.hasAttribute("data-live") || document.hidden) return;
  let sound = false;
  const hear = () => {
    [sound, heard] = [true, Date.now()];
    show("live", "Live", "");
  };
  opened = Date.now();
  events = new EventSource(location.pathname + location.search);
  events.addEventListener("same", hear);
  events.onmessage = ({ data }) => {
    const restore = keepFocus();
    morph(main, parse(JSON.parse(data)).body);
    if (!dialog.open) restore();
    hear();
  };
  events.onerror = () => {
    events.close();
    // The server ends a sound stream now and then. That is not worth a word.
    if (!sound) showStale();
    retry = sound ? setTimeout(follow, renewDelay) : setTimeout(recover, retryDelay);
  };
}

// A server that hangs ends no stream, so only its silence tells.
setInterval(() => {
  const now = Date.now();
  if (!opened || now - heard < patience || now - opened < grace) return;
  showStale();
  if (now - opened >= patience) follow();
}, 1000);

const ask = () => fetch(location.href, { method: "HEAD", signal: AbortSignal.timeout(patience) }).then(({ status }) => status, () => 0);

// recover tells a server that is away from one that no longer shows this page.
async function recover() {
  if ([401, 403, 404].includes(await ask()) && !dialog.open) location.reload();
  else follow();
}

function showStale() {
  show("stale", "Not live", `This page is out of date. It shows how things were at ${new Date(heard).toLocaleTimeString()}, and will catch up when Sluice answers.`);
}

function show(state, words, warning) {
  connection.className = state;
  if (connection.textContent !== words) connection.textContent = words;
  if (banner.textContent !== warning) banner.textContent = warning;
}

// An open stream keeps the cookies that it began with. So a window that finds itself
// signed out tells the others.
const signedOut = new BroadcastChannel("signed-out");
if (document.getElementById("sign-in")) {
  signedOut.postMessage("");
} else {
  signedOut.onmessage = async () => {
    follow();
    if ((await ask()) === 401) location.reload();
  };
}

document.addEventListener("visibilitychange", follow);
follow();
