// keepFocus returns a function that gives the focus back to an element. If an update has
// removed that by then, the nearest control around its place gets it.
export function keepFocus(element = document.activeElement) {
  const around = [];
  for (let e = element?.parentElement; e && e !== document.body; e = e.parentElement) around.push(e);
  return () => {
    if (!around.length || document.activeElement === element) return;
    const nearest = around.filter((e) => e.isConnected).map((e) => e.querySelector("a[href]:not([role=button])")).find(Boolean);
    (element.isConnected ? element : nearest)?.focus({ preventScroll: true });
  };
}
