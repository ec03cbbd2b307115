const main = document.querySelector("main");
const log = document.querySelector("ol");

const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const readSections = async () => (await fetch("/sections")).json();

function showBooks(sections) {
  for (const [index, { books }] of sections.entries()) {
    if (!books) continue;
    main.children[index].querySelector(".books").textContent =
      `The simulator's books: ${books.balance.toLocaleString()} left, ${books.calls} calls, ${books.refused} refused`;
  }
}

function buttonFor(label, title, place) {
  const button = element("button", label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    const outcome = await fetch("/run", { method: "POST", body: JSON.stringify(place) })
      .then((reply) => reply.json())
      .catch(() => "The sandbox has stopped.");
    log.prepend(element("li", `${title}: ${outcome}`));
    button.ariaDisabled = "false";
    showBooks(await readSections());
  });
  return button;
}

const sections = await readSections();
for (const [section, { title, hint, actions }] of sections.entries()) {
  const card = document.querySelector("template").content.cloneNode(true);
  card.querySelector("section").setAttribute("aria-label", title);
  card.querySelector("h2").textContent = title;
  card.querySelector(".hint").textContent = hint;
  card
    .querySelector(".buttons")
    .append(...actions.map(({ label }, action) => buttonFor(label, title, { section, action })));
  main.append(card);
}
showBooks(sections);
