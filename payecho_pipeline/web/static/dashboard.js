// Conveniences only: every page and form works without this file.

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (target.dataset.copy) {
    const draft = document.getElementById(target.dataset.copy);
    draft.select();
    try {
      await navigator.clipboard.writeText(draft.value);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected: press Ctrl+C"; // Plain HTTP from another machine has no clipboard.
    }
  } else if ("another" in target.dataset) {
    const last = [...target.form.querySelectorAll(".other")].pop();
    const added = last.cloneNode(true);
    added.querySelectorAll("input").forEach((input) => (input.value = ""));
    last.after(added);
    added.querySelector("input").focus();
  } else if ("back" in target.dataset && history.length > 1) {
    event.preventDefault();
    history.back();
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("submit", (event) => event.submitter?.setAttribute("aria-busy", "true"));
window.addEventListener("pageshow", () => {
  document.querySelectorAll("[aria-busy]").forEach((button) => button.removeAttribute("aria-busy"));
});
