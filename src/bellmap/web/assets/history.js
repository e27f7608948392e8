// The states that the playground has been in. The present one is kept in the page's address.

const KEPT_OVER_RELOAD = 200;

export class History {
  /** `restore(state)` is called with a state to go back or forward to. States are texts. */
  constructor(restore) {
    Object.assign(this, { restore, states: [], at: -1, group: null });
    addEventListener("pagehide", () => {
      const first = Math.max(0, this.at - KEPT_OVER_RELOAD);
      const states = this.states.slice(first, this.at + KEPT_OVER_RELOAD);
      sessionStorage.setItem("history", JSON.stringify({ states, at: this.at - first }));
    });
    const { states, at } = JSON.parse(sessionStorage.getItem("history")) ?? this;
    if (states[at] === location.hash.slice(1)) Object.assign(this, { states, at });
    addEventListener("hashchange", () => {
      const state = location.hash.slice(1);
      if (state === this.states[this.at]) return;
      this.record(state);
      restore(state);
    });
  }

  /** Note a state. One with the same `group` as the last replaces it, as within one stroke. */
  record(state, group = null) {
    if (state === this.states[this.at]) return;
    if (group === null || group !== this.group) this.at += 1;
    this.states.splice(this.at, Infinity, state);
    this.group = group;
    this.publish();
  }

  can(by) {
    return this.at + by in this.states;
  }

  go(by) {
    if (!this.can(by)) return;
    this.at += by;
    this.group = null;
    this.publish();
    this.restore(this.states[this.at]);
  }

  publish() {
    clearTimeout(this.retry);
    const address = `#${this.states[this.at]}`;
    // Browsers ignore or refuse a flood of changes to the address, as from a long stroke.
    try {
      history.replaceState(null, "", address);
    } finally {
      if (location.hash !== address) this.retry = setTimeout(() => this.publish(), 500);
    }
  }
}
