// The page's routes, which are under api/project.

/** The server gave no answer at all, so it may or may not have got the request. */
export class Unreachable extends Error {
  message = "The server does not answer. Is ait-osd serve running?";
}

async function call(path, options) {
  const response = await fetch(`api/project${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Unreachable();
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server failed (${response.status}). Its terminal says why.`);
}

export const get = (path, signal) => call(path, { signal });

export const post = (path, body = {}, signal) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const ask = async (path, body, signal) => (await post(path, body, signal)).json();

export async function upload(name, file) {
  return (await call(`/photos?${new URLSearchParams({ name })}`, { method: "POST", body: file })).json();
}

export const pictureUrl = (photo, side) => `api/images/${photo.id}?side=${side}`;

/** Yield each line of JSON in a response as it arrives. */
export async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    for (const line of whole) yield JSON.parse(line);
  }
}
