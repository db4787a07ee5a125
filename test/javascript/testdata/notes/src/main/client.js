const ORIGIN = "https://api.notes.example";

export class Client {
  constructor(version) {
    this.base = `${ORIGIN}/${version}`;
  }

  async request(method, route, body) {
    const headers = { authorization: `Bearer ${process.env.NOTES_TOKEN}` };
    const response = await fetch(this.base + route, { method, headers, body: JSON.stringify(body) });
    return response.json();
  }

  saveNote(note) {
    return this.request("PUT", `/notes/${note.id}`, note);
  }

  listNotes() {
    return this.request("GET", "/notes");
  }
}
