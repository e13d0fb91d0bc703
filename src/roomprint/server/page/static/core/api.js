// Requests to the public API. Paths are relative, so that the page also works under a proxy's prefix.

import { dismissFailure } from "./notices.js";

const PATIENCE_MS = 60_000;

export const LOOPBACK = /^(localhost|127\.|\[?::1\]?$)/;

/** Inside Home Assistant, whose sign-in stands for the owner's key. */
export const INGRESS = location.pathname.startsWith("/api/hassio_ingress/");

export const key = {
  get: () => (INGRESS ? "ingress" : localStorage.getItem("roomprint.key")),
  set: (secret) => localStorage.setItem("roomprint.key", secret),
  forget() {
    localStorage.removeItem("roomprint.key");
    sessionStorage.clear();
  },
};

/** Something to tell the user in these words. The status is 0 if the server was not reached. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.passing = status === 0 || status === 429 || status >= 500;
  }
}

export const UNREACHABLE = "The server cannot be reached.";

/** The response, if it is a success. `body` is a Blob or a value for JSON; `read` takes in the response's body. */
export async function send(method, path, { query = {}, body, signal, secret = key.get() }, read) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const given = pairs.filter(([, value]) => value != null);
  const limit = body instanceof Blob ? undefined : AbortSignal.timeout(PATIENCE_MS);
  try {
    const response = await fetch(given.length ? `${path}?${new URLSearchParams(given)}` : path, {
      method,
      headers: { Authorization: `Bearer ${secret}` },
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal: signal ?? limit,
    });
    if (response.ok && method !== "GET") dismissFailure();
    if (response.ok) return await read(response);
    const { detail } = await response.json().catch(() => ({}));
    throw new Failure(detail ?? `The server answered with error ${response.status}.`, response.status);
  } catch (error) {
    throw error instanceof Failure || signal?.aborted ? error : new Failure(UNREACHABLE, 0);
  }
}

export function request(method, path, options = {}) {
  return send(method, path, options, (response) => (response.status === 204 ? null : response.json()));
}

export function download(path, query) {
  return send("GET", path, { query, signal: new AbortController().signal }, async (response) => {
    const link = document.createElement("a");
    link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    dismissFailure();
    setTimeout(() => URL.revokeObjectURL(link.href), PATIENCE_MS);
  });
}

export async function signIn(token) {
  key.set((await request("POST", "v1/sign-in", { secret: token })).key);
}

/** A key that was pasted goes on working, since others may hold it too. */
export async function signOut(me) {
  if (me.owner || me.name) await request("POST", "v1/sign-out");
  key.forget();
}

/** The addresses at which other machines reach this server; none if it listens on loopback only. */
export function addresses(me) {
  return INGRESS || LOOPBACK.test(location.hostname) ? me.addresses : [ownAddress()];
}

export function ownAddress() {
  return (location.origin + location.pathname).replace(/\/$/, "");
}
