// The behaviour of sliders.py's markup. Each copy finds itself by this script, never by an id.
(() => {
  const root = document.currentScript.parentElement;
  const { steps, frames } = JSON.parse(root.querySelector("script").textContent);
  const sliders = [...root.querySelectorAll("input")];
  const [first] = sliders;
  const play = root.querySelector("button[name=play]");
  let timer = null;

  const showFrame = () => {
    let frame = 0;
    sliders.forEach((slider, i) => {
      slider.previousElementSibling.textContent = steps[i][slider.value];
      slider.setAttribute("aria-valuetext", steps[i][slider.value]);
      frame = frame * steps[i].length + slider.valueAsNumber;
    });
    root.querySelectorAll("[data-slot]").forEach((slot, i) => {
      const value = frames[frame][i];
      if (slot.dataset.slot === "text") slot.textContent = value;
      else if (value === null) slot.removeAttribute(slot.dataset.slot);
      else slot.setAttribute(slot.dataset.slot, value);
    });
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    if (play) play.textContent = "Play";
  };
  const step = (by) => {
    first.stepUp(by);
    showFrame();
    if (first.value === first.max) pause();
  };

  root.addEventListener("input", () => {
    pause();
    showFrame();
  });
  root.addEventListener("click", ({ target }) => {
    if (target.tagName !== "BUTTON") return;
    const starting = target === play && timer === null;
    pause();
    if (target !== play) step(Number(target.value));
    if (!starting) return;
    if (first.value === first.max) first.value = 0;
    showFrame();
    play.textContent = "Pause";
    timer = setInterval(step, 400, 1);
  });
  root.querySelector(".pavebook-inactive").remove();
  showFrame();
})();
