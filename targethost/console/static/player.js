// Replays a shell from the moments that the server makes of its recording, and follows a live one.
if (byId("player")) {
  const longestPause = 2000; // milliseconds, with "Skip pauses"
  const scrollback = 60000; // characters
  const [terminal, play, position] = ["terminal", "play", "position"].map(byId);
  const views = []; // in the order of time: {at, end of what was printed, screen}
  let printed = "", length = 0, now = 0, drawn, ticker = null;

  const clock = (ms) => `${Math.floor(ms / 60000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;
  const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

  function draw(view) {
    const atEnd = terminal.scrollHeight - terminal.scrollTop - terminal.clientHeight < 40 || drawn?.screen;
    terminal.classList.toggle("screen", Boolean(view?.screen));
    if (view?.screen) {
      terminal.replaceChildren(...view.screen.map(({ text, ...look }) => {
        const span = make("span", text);
        Object.assign(span.style, look);
        return span;
      }));
      const widths = terminal.textContent.split("\n").map((row) => row.length);
      terminal.style.setProperty("--columns", Math.max(80, ...widths));
      terminal.style.setProperty("--rows", widths.length);
      if (!drawn?.screen) terminal.scrollTop = 0;
    } else {
      const end = view?.end ?? 0, start = Math.max(0, end - scrollback);
      terminal.textContent = (start ? "[Go back in time for earlier output]\n" : "") + printed.slice(start, end);
      if (atEnd) terminal.scrollTop = terminal.scrollHeight;
    }
    drawn = view;
  }

  function seek(time) {
    now = Math.min(time, length);
    const view = views.findLast(({ at }) => at <= now);
    if (view !== drawn) draw(view);
    if (now === length) pause();
    Object.assign(position, { max: length, value: now, ariaValueText: clock(now) });
    byId("elapsed").textContent = `${clock(now)} / ${clock(length)}`;
    play.textContent = ticker ? "Pause" : now === length ? "Replay" : "Play";
  }

  function pause() {
    clearInterval(ticker);
    ticker = null;
  }

  function start() {
    let last = performance.now();
    ticker = setInterval(() => {
      const step = (performance.now() - last) * byId("speed").value;
      const next = views.find(({ at }) => at > now)?.at ?? length;
      last = performance.now();
      seek(Math.max(now + step, byId("hurry").checked ? next - longestPause : 0));
    }, 40);
  }

  function add({ at, kind, text = "", screen = [] }) {
    length = Math.max(length, at);
    if (kind === "printed" || kind === "screen") {
      printed += text;
      views.push({ at: length, end: printed.length, screen: kind === "screen" && screen });
      return;
    }
    const button = byId("typed").appendChild(make("li")).appendChild(make("button"));
    button.append(make("span", clock(at)), make("code", text));
    button.className = kind;
    button.onclick = () => {
      if (!ticker) start();
      seek(at);
      terminal.focus();
    };
  }

  async function fetchFrom(offset) {
    let batch = { next: offset, live: true }; // after a failure, try again
    try {
      batch = await (await fetch(`${byId("player").dataset.source}?from=${offset}`)).json();
      const following = now === length;
      batch.moments?.forEach(add);
      if (batch.problem) add({ at: length, kind: "remark", text: batch.problem });
      seek(following ? length : now);
    } catch { /* the frame says when the console does not answer */ }
    if (batch.more || batch.live) setTimeout(fetchFrom, batch.more ? 0 : 500, batch.next);
  }

  play.onclick = () => {
    if (ticker) pause();
    else start();
    seek(now === length ? 0 : now);
  };
  position.oninput = () => seek(position.valueAsNumber);
  position.onkeydown = (event) => {
    const step = { ArrowLeft: -1000, ArrowRight: 1000 }[event.key];
    if (!step) return;
    event.preventDefault();
    seek(Math.max(0, now + step));
  };
  fetchFrom(0);
}
