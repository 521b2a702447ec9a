// Copy buttons, dialogs, and the confirmation and outcome of htmx actions.
import { toast, UNREACHABLE } from "./page.js";

async function textOf(button) {
  if (!button.dataset.copyUrl) return button.dataset.copy;
  const response = await fetch(button.dataset.copyUrl);
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response.text();
}

// Outside a secure context, such as at a LAN address, there is no navigator.clipboard.
function copyByCommand(text) {
  const write = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", write, { once: true });
  if (!document.execCommand("copy")) throw new Error("The browser refused.");
}

async function copy(button) {
  try {
    const text = await textOf(button);
    await (navigator.clipboard ? navigator.clipboard.writeText(text) : copyByCommand(text));
    toast("Copied");
  } catch (error) {
    toast(`Not copied. ${error.message}`);
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.matches("[data-copy], [data-copy-url]")) copy(button);
  if (button?.dataset.dialog) document.getElementById(button.dataset.dialog).showModal();
  if (button?.matches("[data-dismiss]")) button.closest("dialog").close();
});

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  document.getElementById("confirm-text").textContent = question;
  document.getElementById("confirm-yes").textContent = elt.dataset.confirmLabel ?? "Confirm";
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue && issueRequest(true);
  dialog.showModal();
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (successful && elt.dataset.done) location.assign(elt.dataset.done);
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isJson = xhr.getResponseHeader("Content-Type") === "application/json";
  toast(isJson ? JSON.parse(xhr.responseText).error : `The server answered ${xhr.status}.`);
});

document.addEventListener("htmx:sendError", () => toast(UNREACHABLE));
