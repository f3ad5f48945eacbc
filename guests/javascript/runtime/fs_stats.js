// What `fs` says about a file.

const TYPE = 0o170000;

class Typed {
  #type;

  constructor(mode) {
    this.#type = mode & TYPE;
  }

  isFile() {
    return this.#type === 0o100000;
  }

  isDirectory() {
    return this.#type === 0o040000;
  }

  isSymbolicLink() {
    return this.#type === 0o120000;
  }
}

export class Stats extends Typed {
  /** Takes the array of files.c. */
  constructor([mode, size, ino, nlink, ...times]) {
    super(mode);
    Object.assign(this, { mode, size, ino, nlink });
    ["atime", "mtime", "ctime"].forEach((name, index) => {
      this[`${name}Ms`] = times[index];
      this[name] = new Date(times[index]);
    });
  }
}

export class Dirent extends Typed {
  constructor(name, parentPath, mode) {
    super(mode);
    Object.assign(this, { name, parentPath, path: parentPath });
  }
}
