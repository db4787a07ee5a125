export function check() {
  return new WebSocket("wss://spelling.notes.example/live");
}
