// The game server's client. A token stands in for cookies, which a cross-site frame is denied.

const token = new URLSearchParams(location.search).get("token");

export async function call(action, body = {}) {
  const response = await fetch(`/api/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}
