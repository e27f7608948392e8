/**
 * @file The playground's history, for undo and redo.
 *
 * A snapshot is a string that holds the drawing and the form. The present one is kept in the page's
 * address after the "#", so that a link or a reload brings it back.
 */

const STORAGE_KEY = "history";
// The browser's storage is limited, so this many snapshots on either side survive a reload.
const SNAPSHOTS_SAVED_EACH_WAY = 200;
const ADDRESS_RETRY_MS = 500;

/** Return the snapshot in the page's address, which is empty on a first visit. */
export function snapshotInAddress() {
  return location.hash.slice(1);
}

/** The snapshots that the playground has been through, and which of them is the present one. */
export class UndoHistory {
  /** `restore(snapshot)` is called on undo, on redo, and when the user changes the address. */
  constructor(restore) {
    this.restore = restore;
    this.snapshots = [];
    this.index = -1;
    this.lastGroup = null;
    this.retryTimer = null;
    this.load();
    addEventListener("pagehide", () => this.save());
    addEventListener("hashchange", () => this.followAddress());
  }

  get present() {
    return this.snapshots[this.index];
  }

  get canUndo() {
    return this.index > 0;
  }

  get canRedo() {
    return this.index + 1 < this.snapshots.length;
  }

  /**
   * Make a snapshot the present one, and forget those that could be redone.
   *
   * A snapshot with the same `group` as the last one replaces it, so that a whole stroke, or the
   * typing of one number, is undone at once.
   */
  record(snapshot, group = null) {
    if (snapshot === this.present) {
      return;
    }
    const continuesGroup = group !== null && group === this.lastGroup;
    if (!continuesGroup) {
      this.index += 1;
    }
    this.snapshots = [...this.snapshots.slice(0, this.index), snapshot];
    this.lastGroup = group;
    if (snapshot === this.snapshots[this.index - 1]) {
      // The edit has come back to where it began, so it leaves nothing to undo.
      this.snapshots.pop();
      this.index -= 1;
      this.lastGroup = null;
    }
    this.writeAddress();
  }

  undo() {
    if (this.canUndo) {
      this.goTo(this.index - 1);
    }
  }

  redo() {
    if (this.canRedo) {
      this.goTo(this.index + 1);
    }
  }

  goTo(index) {
    this.index = index;
    this.lastGroup = null;
    this.writeAddress();
    this.restore(this.present);
  }

  followAddress() {
    const snapshot = snapshotInAddress();
    if (snapshot !== this.present) {
      this.record(snapshot);
      this.restore(snapshot);
    }
  }

  writeAddress() {
    clearTimeout(this.retryTimer);
    const hash = `#${this.present}`;
    // Browsers ignore or refuse many quick changes to the address, as from a long stroke.
    try {
      history.replaceState(null, "", hash);
    } finally {
      if (location.hash !== hash) {
        this.retryTimer = setTimeout(() => this.writeAddress(), ADDRESS_RETRY_MS);
      }
    }
  }

  save() {
    const first = Math.max(0, this.index - SNAPSHOTS_SAVED_EACH_WAY);
    const states = this.snapshots.slice(first, this.index + SNAPSHOTS_SAVED_EACH_WAY);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ states, at: this.index - first }));
  }

  /** Take up the saved history, if it ended at the address that the page has. */
  load() {
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    if (saved && saved.states[saved.at] === snapshotInAddress()) {
      this.snapshots = saved.states;
      this.index = saved.at;
    }
  }
}
