// The alarm's sound. Browsers allow none until the user has touched the page, so a banner asks for that.

import { byId } from "./dom.js";

// A tune lasts so many seconds, and repeats. Its notes are [start, length, pitch].
const TUNES = {
  alert: { seconds: 1.6, notes: [[0, 0.2, 880], [0.25, 0.2, 1175], [0.5, 0.2, 880]] },
  lost: { seconds: 15, notes: [[10, 0.3, 440], [10.35, 0.5, 330]] }, // late, so a gateway's restart is silent
};
const VOLUME = 0.4;

const audio = new AudioContext();
let isMuted = false;
let wanted;
let playing; // {name, source}

// A looped buffer needs no timer, which a hidden tab would slow.
function loop({ seconds, notes }) {
  const buffer = audio.createBuffer(1, seconds * audio.sampleRate, audio.sampleRate);
  const samples = buffer.getChannelData(0);
  for (const [start, length, pitch] of notes) {
    for (let i = 0; i < length * audio.sampleRate; i++) {
      const time = i / audio.sampleRate;
      const swell = Math.sin((Math.PI * time) / length);
      samples[Math.round(start * audio.sampleRate) + i] = VOLUME * swell * Math.sin(2 * Math.PI * pitch * time);
    }
  }
  const source = new AudioBufferSourceNode(audio, { buffer, loop: true });
  source.connect(audio.destination);
  source.start();
  return source;
}

function apply() {
  const name = isMuted ? undefined : wanted;
  if (name !== playing?.name) {
    playing?.source.stop();
    playing = name && { name, source: loop(TUNES[name]) };
  }
  byId("unblock").hidden = isMuted || audio.state === "running";
  byId("sound").textContent = isMuted ? "Sound off" : "Sound on";
  byId("sound").setAttribute("aria-pressed", !isMuted);
}

// "alert", "lost" or nothing.
export function play(name) {
  wanted = name;
  apply();
}

audio.addEventListener("statechange", apply);
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
byId("sound").addEventListener("click", () => {
  isMuted = !isMuted;
  apply();
});
apply();
