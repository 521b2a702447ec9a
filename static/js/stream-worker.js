// Holds the one event stream that all of a browser's tabs share: HTTP/1.1 allows only six connections to a host.
const RETRY_MS = 1000;
// Each tab's own port, since a BroadcastChannel loses what is sent while a new tab is still joining it.
const tabs = new Set();
const kinds = new Set(["clear"]);
let source;
let status = { state: "connecting" };
let offlineTimer;

function report(change) {
  status = { ...status, ...change };
  for (const tab of tabs) tab.postMessage(status);
}

function relay({ type, data }) {
  for (const tab of tabs) tab.postMessage({ kind: type, text: data });
}

function connect() {
  source = new EventSource("../../../api/stream?all=1");
  for (const kind of kinds) source.addEventListener(kind, relay);
  source.addEventListener("position", ({ data }) => {
    clearTimeout(offlineTimer);
    offlineTimer = undefined;
    // After a break, tabs compare cursors to learn whether they missed anything.
    if (status.state === "live") status.cursor = data;
    else report({ state: "live", cursor: data });
  });
  source.onerror = () => {
    // A single-threaded server ends the stream after each batch, so a short break is not an outage.
    offlineTimer ??= setTimeout(report, 2 * RETRY_MS, { state: "offline" });
    if (source.readyState !== EventSource.CLOSED) return;
    report({ state: "offline" });
    setTimeout(connect, RETRY_MS);
  };
}

// A tab sends the kinds of event that it wants, or null as it leaves.
function join({ data, target: tab }) {
  if (!data) return tabs.delete(tab);
  tabs.add(tab);
  for (const kind of data) {
    kinds.add(kind);
    source.addEventListener(kind, relay);
  }
  tab.postMessage(status);
}

connect();
self.onconnect = ({ ports }) => (ports[0].onmessage = join);
self.onmessage = join;
