// What the scripts of all spotdrill's pages share. Text reaches a page only as text nodes.

// `selector` is a tag with its classes, such as "p.cause". Children that are null or false are left out.
function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), { className: classes.join(" ") }, properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The nodes of one of spotdrill's own sentences: what it quotes in backticks is set as code.
const prose = (text) => text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? element("code", {}, part) : part));

// What `Page.add_data` packed into a script element.
async function readData(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Such as 0.25s, 90s, 7m or 1d2h3m4s. It rounds before it divides, or 419.99 would be 6m60s.
function duration(seconds, digits = seconds < 10 ? 2 : seconds < 120 ? 1 : 0) {
  let rest = +seconds.toFixed(digits);
  if (rest < 120) return `${rest}s`;
  let text = "";
  for (const [unit, size] of Object.entries({ d: 86400, h: 3600, m: 60 })) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  rest = +rest.toFixed(digits);
  return rest ? `${text}${rest}s` : text;
}

// How many items at the start of a list pass a test, which none passes after one has failed it.
function countWhile(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
