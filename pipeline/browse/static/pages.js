// The pages work without this. It makes the players compact, tidies addresses, and reloads a page that waits for work.
"use strict";

const narrow = matchMedia("(max-width: 46rem)");
let playing = null;

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function enhance(audio) {
  const player = audio.parentElement;
  const length = player.querySelector(".length");
  const name = audio.getAttribute("aria-label");
  const button = make("button", { type: "button", className: "play", ariaLabel: `Play ${name}` });
  // The slider joins the tab order once there is something to seek in.
  const slider = make("input", { type: "range", max: 100, value: 0, disabled: true, ariaLabel: `Position in ${name}` });
  audio.controls = false;
  audio.after(button, slider);

  function show() {
    player.classList.toggle("playing", !audio.paused);
    button.ariaLabel = `${audio.paused ? "Play" : "Pause"} ${name}`;
    slider.value = (100 * audio.currentTime) / audio.duration || 0;
    slider.style.setProperty("--played", `${slider.value}%`);
  }

  function follow() {
    show();
    if (!audio.paused) requestAnimationFrame(follow);
  }

  button.addEventListener("click", () => {
    if (audio.paused) audio.play().catch(() => {}); // The error event says why.
    else audio.pause();
  });
  slider.addEventListener("input", () => {
    audio.currentTime = (audio.duration * slider.value) / 100;
  });
  audio.addEventListener("play", () => {
    if (playing && playing !== audio) playing.pause();
    playing = audio;
    follow();
  });
  audio.addEventListener("seeked", show);
  audio.addEventListener("loadedmetadata", () => {
    slider.disabled = false;
    length.textContent ||= `${audio.duration.toFixed(1)} s`;
  });
  audio.addEventListener("error", async () => {
    audio.pause();
    const reason = make("span", { role: "alert", textContent: await whyUnplayable(audio.src) });
    player.className = "player silent failed";
    player.replaceChildren(reason);
  });
}

async function whyUnplayable(address) {
  const answer = await fetch(address, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  if (!answer) return "The server does not answer. Start it again.";
  if (answer.ok) return "This web browser cannot play the clip.";
  if (answer.headers.get("Content-Type").startsWith("text/plain")) return answer.text();
  return "The row cannot be read now. Reload the page to see why.";
}

// The up and down arrows go from one row's button to the next.
function stepBetweenPlayers(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".play")) return;
  const buttons = [...document.querySelectorAll(".play")];
  buttons[buttons.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

function dropEmptyFields({ formData }) {
  for (const [name, value] of [...formData]) {
    if (value === "") formData.delete(name);
  }
}

// On a phone, unused filters are folded away, so that the page opens on its rows.
function foldFilters() {
  const filters = document.querySelector(".narrowing");
  if (filters) filters.open = !(narrow.matches && "unused" in filters.dataset);
}

foldFilters();
narrow.addEventListener("change", foldFilters);
document.querySelectorAll("audio").forEach(enhance);
document.addEventListener("keydown", stepBetweenPlayers);
document.addEventListener("formdata", dropEmptyFields, true);
if (document.querySelector("[data-waiting]")) {
  setInterval(() => {
    if (document.activeElement === document.body) location.reload(); // It would take the focus away.
  }, 2000);
}
