async function placeOrder(event) {
  event.preventDefault();
  const order = { name: document.querySelector("#name").value, size: document.querySelector("#size").value };
  const response = await fetch("/api/order", { method: "POST", body: JSON.stringify(order) });
  const { total } = await response.json();
  localStorage.setItem("last-total", total);
  console.log("ordered", order);
  document.querySelector("#status").textContent = `${order.name} owes ${total}`;
}
document.querySelector("#order").addEventListener("submit", placeOrder);
(document.modelContext ?? navigator.modelContext)?.registerTool({
  name: "order",
  description: "Order a shirt",
  inputSchema: { type: "object", properties: { size: { type: "string" } } },
  execute: () => fetch("/api/order"),
});
console.info("ready");
//# sourceMappingURL=maps/app.json
