const slider = document.getElementById("threshold");
const reset = document.getElementById("reset");
const stops = JSON.parse(slider.dataset.stops);

function unbroken(word) {
  const tag = word === "NEW_DATA" ? "var" : "span";
  return Object.assign(document.createElement(tag), { textContent: word });
}

function show() {
  const { text, dots } = stops[slider.value];
  for (const element of document.querySelectorAll("[data-shows]")) {
    element.textContent = text[element.dataset.shows];
  }
  for (const dot of document.querySelectorAll("[data-dot]")) {
    const [x, y] = dots[dot.dataset.dot];
    dot.setAttribute("cx", `${100 * x}%`);
    dot.setAttribute("cy", `${100 - 100 * y}%`);
  }
  const words = text.command.split(" ").flatMap((word) => [" ", unbroken(word)]);
  document.getElementById("command").replaceChildren(...words.slice(1));
  const atOwnThreshold = slider.value === slider.defaultValue;
  // A button that is really disabled loses the keyboard's focus.
  reset.setAttribute("aria-disabled", atOwnThreshold);
  document.getElementById("moved").hidden = atOwnThreshold;
  slider.setAttribute("aria-valuetext", `${text.tp} found, ${text.fp} false alarms`);
}

slider.addEventListener("input", show);
reset.addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
document.getElementById("controls").hidden = false;
show();
