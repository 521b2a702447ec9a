// A classic, blocking script: the chosen theme must be set before the first paint.
{
  const root = document.documentElement;
  const restore = () => {
    const theme = localStorage.getItem("warlock.theme");
    if (theme) root.dataset.theme = theme;
  };
  restore();
  addEventListener("storage", restore);
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    localStorage.setItem("warlock.theme", root.dataset.theme);
  });
}
