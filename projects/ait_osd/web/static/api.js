// The HTTP API, which docs/serve.md describes.

async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is ait-osd serve running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server failed (${response.status}). Its terminal says why.`);
}

const post = (path, body, signal) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const listing = async () => (await call("images")).json();

export const pictureUrl = (image, side) => `api/images/${image}?side=${side}`;

export async function upload(file) {
  return (await call(`images?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file })).json();
}

/** Yield each line of JSON as it arrives. */
export async function* lines(path, body, signal) {
  const reader = (await post(path, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    for (const line of whole) {
      signal.throwIfAborted();
      yield JSON.parse(line);
    }
  }
}

/** Save the answer as a file. Returns how many images had to be left out of it. */
export async function download(path, body, signal) {
  const response = await post(path, body, signal);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return Number(response.headers.get("X-Skipped-Images"));
}
