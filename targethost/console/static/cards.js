// A card that has just come or moved cannot be allowed for a moment, so that a click
// which was meant for another does not land on it.
{
  const steadyAfter = 700; // milliseconds
  const places = new WeakMap(), timers = new WeakMap();
  const cards = () => document.querySelectorAll("#cards .ask");
  const notePlaces = () => cards().forEach((card) => places.set(card, card.offsetTop));

  document.addEventListener("moved", () => {
    for (const card of cards()) {
      if (places.get(card) === card.offsetTop) continue;
      const lock = (locked) => card.querySelectorAll(".allow").forEach((button) => (button.disabled = locked));
      lock(true);
      clearTimeout(timers.get(card));
      timers.set(card, setTimeout(lock, steadyAfter, false));
    }
    notePlaces();
  });
  document.addEventListener("toggle", notePlaces, true);
  notePlaces();
}
