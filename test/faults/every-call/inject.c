// inject MODE N ROOT GATE STOPS COMMAND...
//
// Runs COMMAND, and numbers the calls that can change something under ROOT, with one counter for all its threads and
// children. Each is written to descriptor 3 as a line. What bwrap runs is left alone. At call N (0 for none):
//   kill   every process is killed, before the call is made
//   full   it fails with ENOSPC, and so does each later call that needs room
//   once   it alone fails with ENOSPC
// Unless GATE is empty, counting starts once that file has content, and COMMAND stands still while the file is empty.
// So what a session does meanwhile is all there when the host first looks, however busy the machine is.
// STOPS is "all", or "filtered" to stop only at the calls that matter. That takes half the time, but a container would
// inherit the filter, and could then not be left alone.
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

enum { REPORT = 3, PATIENCE_SECONDS = 60, EXIT_HUNG = 124, EXIT_BROKEN = 123, EXIT_KILLED = 128 + SIGKILL };

static const char *mode, *root, *gate;
static long target, counted;
static bool is_filtered;

/** As the subreaper we inherit each orphan, so killing our own children until none is left reaches them all. */
static void kill_all_and_exit(int status) {
  char path[64], list[4096];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  do {
    read_file(path, list, sizeof list);
    for (char *pid = strtok(list, " "); pid; pid = strtok(NULL, " ")) kill(atoi(pid), SIGKILL);
  } while (waitpid(-1, NULL, __WALL) > 0);
  _exit(status);
}

static void give_up(int signal) { kill_all_and_exit(signal == SIGALRM ? EXIT_HUNG : EXIT_KILLED); }

/** The kernel skips a call whose number is -1, and returns what is in the result's register. */
static void fail_call(pid_t pid) {
  struct user_regs_struct registers;
  struct iovec all = {&registers, sizeof registers};
  ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all);
#ifdef __x86_64__
  registers.orig_rax = -1;
  registers.rax = -ENOSPC;
#else
  int none = -1;
  ptrace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL, &(struct iovec){&none, sizeof none});
  registers.regs[0] = -ENOSPC;
#endif
  ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all);
}

/** Such as "node", or "git update-ref". */
static void report_program(pid_t pid) {
  char path[64], line[16384];
  snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
  char *end = line + read_file(path, line, sizeof line), *word = line + strlen(line) + 1;
  while (word < end && (*word == '-' || strpbrk(word, "=/"))) word += strlen(word) + 1;
  bool has_verb = word < end && !strcmp(basename(line), "git");
  dprintf(REPORT, "%s%s%s", basename(line), has_verb ? " " : "", has_verb ? word : "");
}

static bool is_gate_open(void) {
  struct stat stats;
  while (*gate && stat(gate, &stats) == 0) {
    if (stats.st_size > 0) gate = "";
    else usleep(1000);
  }
  return !*gate;
}

static void on_call(pid_t pid) {
  struct __ptrace_syscall_info info;
  struct change change;
  if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) <= 0 || info.op == PTRACE_SYSCALL_INFO_EXIT) return;
  // A filter's stop has the number and the arguments where an entry has them.
  if (!is_gate_open() || !read_change(pid, info.entry.nr, info.entry.args, &change)) return;
  if (strncmp(change.path, root, strlen(root)) || change.path[strlen(root)] != '/') return;
  counted++;
  if (target > 0 && counted > target) {
    if (change.needs_room && !strcmp(mode, "full")) fail_call(pid);
    return;
  }
  report_program(pid);
  dprintf(REPORT, ": %s %s\n", change.name, change.path + strlen(root) + 1);
  if (counted != target) return;
  if (!strcmp(mode, "kill")) kill_all_and_exit(EXIT_KILLED);
  fail_call(pid);
}

static bool is_bwrap(pid_t pid) {
  char path[64], name[32];
  snprintf(path, sizeof path, "/proc/%d/comm", pid);
  read_file(path, name, sizeof name);
  return !strcmp(name, "bwrap\n");
}

static void install_filter(void) {
  const struct sock_filter stop = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
  const struct sock_filter pass = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  struct sock_filter code[256] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      // The commonest of all is an openat for reading.
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, WRITING_FLAGS, 0, 1),
      stop,
      pass,
  };
  unsigned short length = 6;
  for (size_t at = 0; at < CALL_COUNT; at++) {
    code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALLS[at].number, 0, 1);
    code[length++] = stop;
  }
  code[length++] = pass;
  struct sock_fprog filter = {length, code};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
    perror("inject: seccomp");
    _exit(EXIT_BROKEN);
  }
}

static pid_t start(char **command) {
  pid_t pid = fork();
  if (pid == 0) {
    raise(SIGSTOP);
    if (is_filtered) install_filter();
    execvp(command[0], command);
    perror(command[0]);
    _exit(EXIT_BROKEN);
  }
  waitpid(pid, NULL, WUNTRACED);
  long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL;
  if (ptrace(PTRACE_SEIZE, pid, 0, options) < 0) {
    perror("inject: ptrace");
    kill_all_and_exit(EXIT_BROKEN);
  }
  kill(pid, SIGCONT);
  return pid;
}

int main(int count, char **arguments) {
  if (count < 7 || access("/proc/thread-self/children", R_OK)) {
    fputs("usage: inject kill|full|once N ROOT GATE STOPS COMMAND..., on a kernel with CONFIG_PROC_CHILDREN\n", stderr);
    return EXIT_BROKEN;
  }
  mode = arguments[1];
  target = atol(arguments[2]);
  root = arguments[3];
  gate = arguments[4];
  is_filtered = !strcmp(arguments[5], "filtered");
  fcntl(REPORT, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t command = start(arguments + 6), pid;
  signal(SIGALRM, give_up);
  signal(SIGTERM, give_up);
  alarm(PATIENCE_SECONDS);

  int status, result = EXIT_BROKEN;
  while ((pid = waitpid(-1, &status, __WALL)) > 0) {
    if (!WIFSTOPPED(status)) {
      if (pid == command) result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      continue;
    }
    int event = status >> 16;
    bool is_call = WSTOPSIG(status) == (SIGTRAP | 0x80) || event == PTRACE_EVENT_SECCOMP;
    if (is_call) on_call(pid);
    if (event == PTRACE_EVENT_EXEC && is_bwrap(pid)) ptrace(PTRACE_DETACH, pid, 0, 0);
    else ptrace(is_filtered ? PTRACE_CONT : PTRACE_SYSCALL, pid, 0, is_call || event ? 0 : WSTOPSIG(status));
  }
  return result;
}
