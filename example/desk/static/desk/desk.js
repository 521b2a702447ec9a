const messages = document.querySelector("#messages");
const inspect = document.querySelector("#inspect");
const trace = document.querySelector("#trace");
const traceButton = document.querySelector("#toggle-trace");
let current = new AbortController();

function paragraph(className, textContent) {
  return Object.assign(document.createElement("p"), { className, textContent });
}

async function show(response) {
  if (response.status === 500) throw new Error("the server answered 500");
  if (response.headers.get("Content-Type").startsWith("text/html")) {
    messages.innerHTML = await response.text();
    return;
  }
  const answer = paragraph("message assistant", "");
  messages.replaceChildren(answer);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) answer.append(part.value);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const body = new FormData(form, event.submitter);
  current.abort();
  const { signal } = (current = new AbortController());
  form.reset();
  inspect.hidden = true;
  messages.ariaBusy = "true";
  try {
    const response = await fetch(form.action, { method: "POST", body, signal });
    // Warlock returns each request's id in this header.
    inspect.href = `/__warlock?requestId=${response.headers.get("X-Request-ID")}`;
    inspect.hidden = messages.ariaBusy = false;
    await show(response);
  } catch (error) {
    if (signal.aborted) return;
    messages.ariaBusy = false;
    messages.append(paragraph("note", `That failed: ${error.message}.`));
  }
  messages.lastElementChild?.scrollIntoView({ block: "nearest" });
});

function toggleTrace() {
  trace.hidden = !trace.hidden;
  trace.src ||= trace.dataset.src;
  traceButton.ariaExpanded = !trace.hidden;
}

function onShortcut(event) {
  if (!event.altKey || event.code !== "KeyT") return;
  event.preventDefault();
  toggleTrace();
}

if (trace) {
  traceButton.addEventListener("click", toggleTrace);
  document.addEventListener("keydown", onShortcut);
  trace.addEventListener("load", () => trace.contentDocument?.addEventListener("keydown", onShortcut));
}
