const element = (id) => document.getElementById(id);
const DRAFT = "notes." + "draft";
const { notes } = window;

async function save() {
  const text = element("text").value;
  localStorage.setItem(DRAFT, text);
  await notes.save({ id: Date.now(), text });
}

element("save").addEventListener("click", save);
element("check").addEventListener("click", () => notes.digest(element("text").value));
element("text").addEventListener("focus", () => import("./spelling.js").then((spelling) => spelling.check()));
notes.onChanged(() => notes.list());
