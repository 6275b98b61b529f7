// Pointing at, tapping or focusing a pin or a row lights up both. They share a data-spot.
export function linkLights(scope) {
  const spotOf = (target) => target?.closest?.("[data-spot]")?.dataset.spot ?? null;
  const light = (spot) => {
    for (const node of scope.querySelectorAll("[data-spot]")) node.toggleAttribute("data-lit", node.dataset.spot === spot);
  };
  const focused = () => spotOf(scope.querySelector(":focus-visible"));
  scope.addEventListener("pointerover", (event) => event.pointerType !== "touch" && light(spotOf(event.target) ?? focused()));
  scope.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && light(focused()));
  for (const type of ["click", "focusin"]) scope.addEventListener(type, (event) => light(spotOf(event.target)));
  scope.addEventListener("focusout", (event) => event.relatedTarget && light(spotOf(event.relatedTarget)));
}
