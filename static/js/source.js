// A [data-source] link shows its page's snippet in a dialog, without leaving the record.
import { fetchPage, toast, UNREACHABLE } from "./page.js";

const dialog = document.getElementById("source-dialog");

async function show(link) {
  const { page, error } = await fetchPage(link.href, ["source"]).catch(() => ({ error: UNREACHABLE }));
  if (error) return toast(error);
  dialog.replaceChildren(page.getElementById("source"));
  dialog.showModal();
  dialog.querySelector("[data-editor]").focus();
  dialog.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "start" });
}

// In the capture phase, so that a row or a fold around the link does not take the click too.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target.closest("a[data-source]");
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    show(link);
  },
  true,
);

dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
