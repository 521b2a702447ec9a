// Holds the one event stream that all of a browser's tabs share: HTTP/1.1 allows only six connections to a host.
const RETRY_MS = 1000;
const tabs = new BroadcastChannel(location.pathname);
const kinds = new Set(["clear"]);
let source;
let status = { state: "connecting" };
let offlineTimer;

function report(change) {
  status = { ...status, ...change };
  tabs.postMessage(status);
}

function relay({ type, data }) {
  tabs.postMessage({ kind: type, text: data });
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

function join({ data }) {
  for (const kind of data) {
    kinds.add(kind);
    source.addEventListener(kind, relay);
  }
  report({});
}

connect();
self.onconnect = ({ ports }) => (ports[0].onmessage = join);
self.onmessage = join;
