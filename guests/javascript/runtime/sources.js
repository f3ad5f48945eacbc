// Says which loaded files are out of date, for QuickJS and Node alike. Code in a lasting sandbox
// edits its files and tries again. Any module may hold what it took from another, so when one file
// has changed, all are loaded anew. A program that saves its data or removes a file has edited
// nothing: that counts only in the next run.

export const ALL = Symbol("all files");
// Comparing more at each request would make loading them take quadratic time.
const MAX_COMPARED = 32;

const isData = (file) => file.endsWith(".json");

export class Sources {
  #read;
  // By path: the text that was loaded.
  #texts = new Map();
  #comparedInThisRun = false;
  #dataWasSaved = false;

  /** `read` gives a file's text, or undefined if it is gone. */
  constructor(read) {
    this.#read = read;
  }

  get(file) {
    return this.#texts.get(file);
  }

  set(file, text) {
    if (text !== undefined) this.#texts.set(file, text);
  }

  endRun() {
    this.#comparedInThisRun = false;
  }

  /** What must be forgotten before a run's own code gets `file`: ALL, that file, or undefined. */
  staleForScript(file) {
    if (!this.#comparedInThisRun) {
      this.#comparedInThisRun = true;
      const anyChanged = this.#dropChanged() || this.#dataWasSaved;
      this.#dataWasSaved = false;
      return anyChanged ? ALL : undefined;
    }
    const others = this.#texts.size > MAX_COMPARED ? [] : [...this.#texts.keys()];
    const edited = others.find((one) => one !== file && !isData(one) && this.#isRewritten(one));
    return this.staleForModule(edited ?? file);
  }

  /** The same, when a module asks for `file`. */
  staleForModule(file) {
    if (!this.#texts.has(file) || !this.#isRewritten(file)) return undefined;
    this.#dataWasSaved = isData(file);
    if (isData(file)) {
      this.#texts.delete(file);
      return file;
    }
    this.#dropChanged();
    return ALL;
  }

  #isRewritten(file) {
    const text = this.#read(file);
    return text !== undefined && text !== this.#texts.get(file);
  }

  #dropChanged() {
    const changed = [...this.#texts].filter(([file, text]) => this.#read(file) !== text);
    for (const [file] of changed) this.#texts.delete(file);
    return changed.length > 0;
  }
}
