// Which system calls change a file, and which file.
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum effect {
  OPENS,   // The flags follow the path.
  MAKES,   // Needs room, and does nothing if the name is taken.
  GROWS,   // Needs room.
  REMOVES, // Does nothing if the name is free.
  ALTERS,
};

enum { NONE = -1, FICLONE_REQUEST = 0x40049409, FCHMODAT2 = 452 };

/** `descriptor` and `path` are the places of those arguments. */
static const struct call {
  long number;
  const char *name;
  enum effect effect;
  int descriptor, path;
} CALLS[] = {
#define CALL(name, ...) {SYS_##name, #name, __VA_ARGS__}
    CALL(openat, OPENS, 0, 1),
    CALL(openat2, OPENS, 0, 1),
    CALL(mkdirat, MAKES, 0, 1),
    CALL(mknodat, MAKES, 0, 1),
    CALL(linkat, MAKES, 2, 3),
    CALL(symlinkat, MAKES, 1, 2),
    CALL(bind, MAKES, NONE, 1),
    CALL(write, GROWS, 0, NONE),
    CALL(writev, GROWS, 0, NONE),
    CALL(pwrite64, GROWS, 0, NONE),
    CALL(pwritev, GROWS, 0, NONE),
    CALL(pwritev2, GROWS, 0, NONE),
    CALL(sendfile, GROWS, 0, NONE),
    CALL(splice, GROWS, 2, NONE),
    CALL(copy_file_range, GROWS, 2, NONE),
    CALL(fallocate, GROWS, 0, NONE),
    CALL(ioctl, GROWS, 0, NONE),
    CALL(setxattr, GROWS, NONE, 0),
    CALL(lsetxattr, GROWS, NONE, 0),
    CALL(fsetxattr, GROWS, 0, NONE),
    CALL(unlinkat, REMOVES, 0, 1),
    CALL(renameat, ALTERS, 2, 3),
    CALL(renameat2, ALTERS, 2, 3),
    CALL(truncate, ALTERS, NONE, 0),
    CALL(ftruncate, ALTERS, 0, NONE),
    CALL(fchmod, ALTERS, 0, NONE),
    CALL(fchmodat, ALTERS, 0, 1),
    {FCHMODAT2, "fchmodat2", ALTERS, 0, 1},
    CALL(fchown, ALTERS, 0, NONE),
    CALL(fchownat, ALTERS, 0, 1),
    CALL(utimensat, ALTERS, 0, 1),
    CALL(fsync, ALTERS, 0, NONE),
    CALL(fdatasync, ALTERS, 0, NONE),
    CALL(syncfs, ALTERS, 0, NONE),
    CALL(sync_file_range, ALTERS, 0, NONE),
#ifdef __x86_64__
    CALL(open, OPENS, NONE, 0),
    CALL(creat, GROWS, NONE, 0),
    CALL(mkdir, MAKES, NONE, 0),
    CALL(mknod, MAKES, NONE, 0),
    CALL(link, MAKES, NONE, 1),
    CALL(symlink, MAKES, NONE, 1),
    CALL(unlink, REMOVES, NONE, 0),
    CALL(rmdir, REMOVES, NONE, 0),
    CALL(rename, ALTERS, NONE, 1),
    CALL(chmod, ALTERS, NONE, 0),
    CALL(chown, ALTERS, NONE, 0),
    CALL(lchown, ALTERS, NONE, 0),
    CALL(utime, ALTERS, NONE, 0),
    CALL(utimes, ALTERS, NONE, 0),
    CALL(futimesat, ALTERS, 0, 1),
#endif
};

enum { CALL_COUNT = sizeof CALLS / sizeof *CALLS, WRITING_FLAGS = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC };

struct change {
  const char *name;
  char path[2 * PATH_MAX];
  bool needs_room;
};

/** The text ends in a zero byte, and is empty if the file cannot be read. */
static size_t read_file(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY);
  ssize_t length = read(file, text, size - 1);
  close(file);
  if (length < 0) length = 0;
  text[length] = 0;
  return length;
}

/** It stops at the first page that is not mapped. */
static void read_memory(pid_t pid, uint64_t address, void *into, size_t size) {
  process_vm_readv(pid, &(struct iovec){into, size}, 1, &(struct iovec){(void *)address, size}, 1, 0);
}

/** What the process means by a name, with every link but the last followed. False if there is no such directory. */
static bool resolve(pid_t pid, int descriptor, const char *name, char *path) {
  static const char SELF[] = "/proc/self/";
  char seen[2 * PATH_MAX];
  if (!strncmp(name, SELF, strlen(SELF))) sprintf(seen, "/proc/%d/%s", pid, name + strlen(SELF));
  else if (*name == '/') strcpy(seen, name);
  else if (descriptor == AT_FDCWD) sprintf(seen, "/proc/%d/cwd/%s", pid, name);
  else sprintf(seen, "/proc/%d/fd/%d/%s", pid, descriptor, name);
  for (char *end = seen + strlen(seen) - 1; end > seen && *end == '/'; end--) *end = 0;

  char *last = strrchr(seen, '/');
  bool is_descriptor = !strncmp(seen, "/proc/", 6) && !strncmp(last - 3, "/fd", 3);
  if (is_descriptor) {
    ssize_t length = readlink(seen, path, PATH_MAX);
    if (length > 0) path[length] = 0;
    return length > 0;
  }
  *last = 0;
  if (!realpath(seen, path)) return false;
  *last = '/';
  strcat(path, last);
  return true;
}

/** False for a call that can change nothing, such as a read, or the making of a directory that is there. */
static bool read_change(pid_t pid, long number, const uint64_t *arguments, struct change *change) {
  const struct call *call = CALLS, *end = CALLS + CALL_COUNT;
  while (call < end && call->number != number) call++;
  if (call == end || (number == SYS_ioctl && (uint32_t)arguments[1] != FICLONE_REQUEST)) return false;

  uint64_t flags = call->effect == OPENS ? arguments[call->path + 1] : 0;
  if (number == SYS_openat2) read_memory(pid, arguments[2], &flags, sizeof flags);
  if (call->effect == OPENS && !(flags & WRITING_FLAGS)) return false;

  char name[PATH_MAX + 1] = "";
  if (number == SYS_bind) {
    struct sockaddr_un address = {0};
    read_memory(pid, arguments[1], &address, sizeof address);
    if (address.sun_family != AF_UNIX || !*address.sun_path) return false;
    memcpy(name, address.sun_path, sizeof address.sun_path);
  } else if (call->path != NONE) {
    read_memory(pid, arguments[call->path], name, PATH_MAX);
  }
  int descriptor = call->descriptor == NONE ? AT_FDCWD : (int)arguments[call->descriptor];
  if (!resolve(pid, descriptor, name, change->path)) return false;

  bool exists = lstat(change->path, &(struct stat){0}) == 0;
  enum effect effect = call->effect;
  change->name = call->name;
  change->needs_room = effect == MAKES || effect == GROWS || (effect == OPENS && !exists);
  if (effect == OPENS) return exists ? !(flags & O_EXCL) : flags & O_CREAT;
  if (effect == MAKES) return !exists;
  return effect != REMOVES || exists;
}
