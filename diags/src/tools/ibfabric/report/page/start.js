
// The index is compressed, because a large fabric's would make the page too large to send.
async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

unpack(document.getElementById("index").textContent).then((index) => {
  start(index);
  document.body.classList.add("ready");
});
