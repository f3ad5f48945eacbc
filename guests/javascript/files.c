// File calls for runtime/files.js. Each returns what libc does, or a negative WASI errno.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guests/javascript/native.h"
#include "guests/javascript/platform.h"

// A call's arguments, converted: its strings in order, its numbers in order, and its bytes.
struct Arguments {
  const char* text[2];
  double number[2];
  uint8_t* bytes;
  size_t size;
};

#define FILE_CALL(name) static JSValue name(JSContext* ctx, const struct Arguments* a)

static JSValue Outcome(JSContext* ctx, int64_t result) {
  return JS_NewInt64(ctx, result < 0 ? -PlatformWasiError(errno) : result);
}

static double Milliseconds(struct timespec time) { return time.tv_sec * 1e3 + time.tv_nsec / 1e6; }

static struct timespec FromMilliseconds(double milliseconds) {
  const time_t seconds = (time_t)(milliseconds / 1e3);
  return (struct timespec){seconds, (long)((milliseconds - seconds * 1e3) * 1e6)};
}

// [mode, size, inode, links, accessed, modified, changed]
static JSValue Status(JSContext* ctx, int result, const struct stat* status) {
  if (result < 0) return Outcome(ctx, result);
  const double fields[] = {status->st_mode,
                           status->st_size,
                           status->st_ino,
                           status->st_nlink,
                           Milliseconds(status->st_atim),
                           Milliseconds(status->st_mtim),
                           Milliseconds(status->st_ctim)};
  JSValue values[7];
  for (int i = 0; i < 7; i++) values[i] = JS_NewNumber(ctx, fields[i]);
  return JS_NewArrayFrom(ctx, 7, values);
}

// open(path, letters): any of r(ead), w(rite), c(reate), t(runcate), a(ppend), x (exclusive).
FILE_CALL(Open) {
  static const char kLetters[] = "ctax";
  static const int kFlags[] = {O_CREAT, O_TRUNC, O_APPEND, O_EXCL};
  int flags = !strchr(a->text[1], 'w') ? O_RDONLY : strchr(a->text[1], 'r') ? O_RDWR : O_WRONLY;
  for (int i = 0; kLetters[i] != '\0'; i++)
    flags |= strchr(a->text[1], kLetters[i]) ? kFlags[i] : 0;
  return Outcome(ctx, open(a->text[0], flags, 0666));
}

// read(descriptor, bytes, position) and write(…): a negative position means the current one.
FILE_CALL(Read) {
  return Outcome(ctx, a->number[1] < 0 ? read(a->number[0], a->bytes, a->size)
                                       : pread(a->number[0], a->bytes, a->size, a->number[1]));
}

FILE_CALL(Write) {
  return Outcome(ctx, a->number[1] < 0 ? write(a->number[0], a->bytes, a->size)
                                       : pwrite(a->number[0], a->bytes, a->size, a->number[1]));
}

FILE_CALL(Stat) {
  struct stat status;
  return Status(ctx, stat(a->text[0], &status), &status);
}

FILE_CALL(Lstat) {
  struct stat status;
  return Status(ctx, lstat(a->text[0], &status), &status);
}

FILE_CALL(Fstat) {
  struct stat status;
  return Status(ctx, fstat(a->number[0], &status), &status);
}

FILE_CALL(ReadDirectory) {
  DIR* directory = opendir(a->text[0]);
  if (directory == NULL) return Outcome(ctx, -1);
  JSValue names = JS_NewArray(ctx);
  for (uint32_t count = 0; !JS_IsException(names);) {
    errno = 0;
    const struct dirent* entry = readdir(directory);
    if (entry == NULL && errno == 0) break;
    if (entry == NULL) {
      const JSValue failure = Outcome(ctx, -1);
      JS_FreeValue(ctx, names);
      names = failure;
      break;
    }
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    JSValue name = JS_NewString(ctx, entry->d_name);
    if (JS_IsException(name) || JS_SetPropertyUint32(ctx, names, count++, name) < 0) {
      JS_FreeValue(ctx, names);
      names = JS_EXCEPTION;
    }
  }
  closedir(directory);
  return names;
}

FILE_CALL(ReadLink) {
  char target[PATH_MAX];
  const ssize_t size = readlink(a->text[0], target, sizeof(target));
  return size < 0 ? Outcome(ctx, size) : JS_NewStringLen(ctx, target, size);
}

// utimes(path, accessedMs, modifiedMs)
FILE_CALL(SetTimes) {
  const struct timespec times[] = {FromMilliseconds(a->number[0]), FromMilliseconds(a->number[1])};
  return Outcome(ctx, utimensat(AT_FDCWD, a->text[0], times, 0));
}

FILE_CALL(Close) { return Outcome(ctx, close(a->number[0])); }
FILE_CALL(Sync) { return Outcome(ctx, fsync(a->number[0])); }
FILE_CALL(Truncate) { return Outcome(ctx, ftruncate(a->number[0], a->number[1])); }
FILE_CALL(MakeDirectory) { return Outcome(ctx, mkdir(a->text[0], 0777)); }
FILE_CALL(RemoveDirectory) { return Outcome(ctx, rmdir(a->text[0])); }
FILE_CALL(Unlink) { return Outcome(ctx, unlink(a->text[0])); }
FILE_CALL(Rename) { return Outcome(ctx, rename(a->text[0], a->text[1])); }
FILE_CALL(Link) { return Outcome(ctx, link(a->text[0], a->text[1])); }
FILE_CALL(Symlink) { return Outcome(ctx, symlink(a->text[0], a->text[1])); }

static const struct {
  const char* name;
  const char* parameters;  // s: a string, n: a number, b: a Uint8Array.
  JSValue (*function)(JSContext*, const struct Arguments*);
} kCalls[] = {
    {"open", "ss", Open},          {"close", "n", Close},
    {"read", "nbn", Read},         {"write", "nbn", Write},
    {"fsync", "n", Sync},          {"ftruncate", "nn", Truncate},
    {"stat", "s", Stat},           {"lstat", "s", Lstat},
    {"fstat", "n", Fstat},         {"scandir", "s", ReadDirectory},
    {"mkdir", "s", MakeDirectory}, {"rmdir", "s", RemoveDirectory},
    {"unlink", "s", Unlink},       {"rename", "ss", Rename},
    {"link", "ss", Link},          {"symlink", "ss", Symlink},
    {"readlink", "s", ReadLink},   {"utime", "snn", SetTimes},
};

static JSValue Dispatch(JSContext* ctx, JSValueConst self, int argc, JSValueConst* argv, int call) {
  struct Arguments a = {0};
  const char* parameters = kCalls[call].parameters;
  int texts = 0, numbers = 0;
  bool converted = true;
  for (int i = 0; converted && parameters[i] != '\0'; i++) {
    if (parameters[i] == 's') converted = (a.text[texts++] = JS_ToCString(ctx, argv[i])) != NULL;
    if (parameters[i] == 'n') converted = JS_ToFloat64(ctx, &a.number[numbers++], argv[i]) == 0;
  }
  // Last, because converting the others can run code that resizes the buffer.
  const char* bytes = strchr(parameters, 'b');
  if (converted && bytes != NULL) {
    converted = (a.bytes = JS_GetUint8Array(ctx, &a.size, argv[bytes - parameters])) != NULL;
  }
  JSValue result = converted ? kCalls[call].function(ctx, &a) : JS_EXCEPTION;
  for (int i = 0; i < texts; i++) JS_FreeCString(ctx, a.text[i]);
  return result;
}

void AddFileNatives(JSContext* ctx, JSValueConst native) {
  JSValue files = JS_NewObject(ctx);
  for (size_t i = 0; i < sizeof(kCalls) / sizeof(kCalls[0]); i++) {
    JSValue function = JS_NewCFunctionMagic(
        ctx, Dispatch, kCalls[i].name, strlen(kCalls[i].parameters), JS_CFUNC_generic_magic, i);
    JS_SetPropertyStr(ctx, files, kCalls[i].name, function);
  }
  JS_SetPropertyStr(ctx, native, "files", files);
}
