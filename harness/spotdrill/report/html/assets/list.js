// A long list in order of time, of which only the rows around the chosen moment exist.

const ROWS_AROUND = 150;

class MomentList {
  constructor(label) {
    this.body = element("div.list", { tabIndex: 0, ariaLabel: label });
  }

  // `next` is the index of the first item after the moment, or where only some items have times, a guess at it.
  show({ items, drawItem, isChosen, next, isGuess, t, empty }) {
    const isSame = items === this.items;
    const chosen = items.findIndex(isChosen);
    const focus = chosen >= 0 ? chosen : next;
    Object.assign(this, { items, drawItem, chosen, next, isGuess, t, empty });
    if (!isSame || focus < this.from || focus > this.to)
      [this.from, this.to] = [focus - ROWS_AROUND, focus + ROWS_AROUND];
    this.draw();
    const { scrollTop, clientHeight, scrollHeight } = this.body;
    const { offsetTop = scrollHeight, offsetHeight = 0 } = this.body.querySelector(".chosen, .now, .near") ?? {};
    const isInSight = offsetTop >= scrollTop && offsetTop + offsetHeight <= scrollTop + clientHeight;
    if (!isSame || !isInSight) this.body.scrollTop = offsetTop - clientHeight * 0.4;
  }

  draw() {
    const { items, chosen, next, body } = this;
    const [from, to] = [Math.max(this.from, 0), Math.min(this.to, items.length)];
    const rows = [];
    for (let index = from; index <= to; index++) {
      if (index === next && chosen < 0 && items.length)
        rows.push(element(this.isGuess ? "div.near" : "div.now", {}, !this.isGuess && clockTime(this.t)));
      if (index === to) break;
      const made = this.drawItem(items[index]);
      made.at(-1).classList.toggle("chosen", index === chosen);
      rows.push(...made);
    }
    if (from > 0) rows.unshift(this.more(`${count(from)} earlier`, -ROWS_AROUND));
    if (to < items.length) rows.push(this.more(`${count(items.length - to)} later`, ROWS_AROUND));
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren(...(this.empty ? [element("p.dim", {}, this.empty)] : []), ...rows);
    if (hadFocus) body.focus({ preventScroll: true });
  }

  more(text, step) {
    const onclick = () => {
      const below = this.body.scrollHeight - this.body.scrollTop;
      this[step < 0 ? "from" : "to"] += step;
      this.draw();
      if (step < 0) this.body.scrollTop = this.body.scrollHeight - below;
    };
    return element("button.more", { onclick }, `Show more (${text})`);
  }
}

// A row is a link, so that it can be copied. A click that selects some of its text goes nowhere.
function momentRow(selector, place, go, t, ...content) {
  const onclick = (click) => {
    if (click.ctrlKey || click.metaKey) return;
    click.preventDefault();
    if (getSelection().isCollapsed) go(place);
  };
  const time = element("a", { href: hashOf({ ...readAddress(), ...place }) }, t === null ? "" : clockTime(t));
  return element(selector, { onclick }, time, ...content);
}
