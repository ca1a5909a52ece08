// Preloaded into the daemon and its workers, to make the disk, a worker or the clock misbehave.
//
// FAULT_COUNTER  a file that holds a 64-bit count, shared by all processes
// FAULT_FOLDER   each write, sync and rename below it counts down, and the one that reaches 0 fails
// FAULT_POISON   a worker that opens a file with this in its name gets FAULT_SIGNAL, as often as the count allows,
//                if its last argument starts with FAULT_WORKER
// FAULT_CLOCK    seconds to add to the time of day

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static atomic_llong* counter;
static const char *folder, *poison;

__attribute__((constructor)) static void start(int count, char** arguments) {
  if (!getenv("FAULT_COUNTER")) return;
  const int file = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_COUNTER"), O_RDWR);
  counter = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  folder = getenv("FAULT_FOLDER");
  const char* worker = getenv("FAULT_WORKER");
  if (worker && strstr(arguments[count - 1], worker) == arguments[count - 1]) poison = getenv("FAULT_POISON");
}

static int path_fails(const char* call, const char* path) {
  if (!folder || strstr(path, folder) != path || atomic_fetch_sub(counter, 1) != 1) return 0;
  fprintf(stderr, "injected: %s %s\n", call, path + strlen(folder));
  errno = EIO;
  return 1;
}

static int fails(const char* call, int file) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return folder && readlink(link, path, sizeof path - 1) > 0 && path_fails(call, path);
}

ssize_t write(int file, const void* data, size_t size) {
  return fails("write", file) ? -1 : NEXT(write)(file, data, size);
}

ssize_t pwrite64(int file, const void* data, size_t size, off64_t at) {
  return fails("write", file) ? -1 : NEXT(pwrite64)(file, data, size, at);
}

int fsync(int file) { return fails("sync", file) ? -1 : NEXT(fsync)(file); }

int fdatasync(int file) { return fails("sync", file) ? -1 : NEXT(fdatasync)(file); }

int rename(const char* from, const char* to) { return path_fails("rename", to) ? -1 : NEXT(rename)(from, to); }

int open(const char* path, int flags, mode_t mode) {
  if (poison && strstr(path, poison) && atomic_fetch_sub(counter, 1) > 0) {
    prctl(PR_SET_DUMPABLE, 0);
    raise(atoi(getenv("FAULT_SIGNAL")));
  }
  return NEXT(open)(path, flags, mode);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME && getenv("FAULT_CLOCK")) time->tv_sec += atoll(getenv("FAULT_CLOCK"));
  return status;
}
