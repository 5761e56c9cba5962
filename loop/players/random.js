// Looks at nothing, and taps anywhere about twice a second.
function bot() {
  return () => Math.random() < 0.032 && { x: Math.random(), y: Math.random() };
}
