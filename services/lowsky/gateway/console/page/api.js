// Calls the gateway. Requests and replies are the gRPC API's messages, as JSON.

const PATIENCE_MS = 30_000;

export async function post(address, request = {}) {
  const options = { method: "POST", body: JSON.stringify(request), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(address, options).catch(() => {
    throw new Error("The gateway can't be reached.");
  });
  if (response.status === 401) location.replace(`sign-in${location.hash}`);
  if (response.ok) return response.json();
  const { code, message } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(message ?? `The gateway answered with status ${response.status}.`), { code });
}

export const call = (method, request) => post(`api/${method}`, request);

export const fileAddress = (event, { name, sha256 }) =>
  `evidence?${new URLSearchParams({ event: event.id, name, ...(sha256 && { sum: sha256.slice(0, 16) }) })}`;

export const eventLink = (id) => `#/events/${encodeURIComponent(id)}`;

export const feedLink = (id) => `#/feeds/${encodeURIComponent(id)}`;
