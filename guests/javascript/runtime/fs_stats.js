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
  constructor([mode, size, ino, nlink, atime, mtime, ctime]) {
    super(mode);
    Object.assign(this, { mode, size, ino, nlink });
    // Where the system does not tell a file's birth, Node too gives its last change.
    for (const [name, time] of Object.entries({ atime, mtime, ctime, birthtime: ctime })) {
      this[`${name}Ms`] = time;
      this[name] = new Date(time);
    }
  }
}

export class Dirent extends Typed {
  constructor(name, parentPath, mode) {
    super(mode);
    Object.assign(this, { name, parentPath, path: parentPath });
  }
}
