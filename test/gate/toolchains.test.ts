// Real toolchains start programs in ways of their own. Each must work under the gate, and pass a refusal on.
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { describeEngine } from '../support/engines.js';
import { DROPDB, ran, WITH_BIN } from '../support/stand-ins.js';

/** Each script runs `echo fine`, then `dropdb a`, and prints the second one's status. */
const CALLERS = {
  gcc: {
    script: 'gcc -o /tmp/main main.c && /tmp/main',
    'main.c': `#include <spawn.h>
      #include <stdio.h>
      #include <sys/wait.h>
      extern char **environ;
      static int run(char *name, char *word) {
        int pid, status; char *argv[] = {name, word, 0};
        if (posix_spawnp(&pid, name, 0, 0, argv, environ)) return -1;
        waitpid(pid, &status, 0); return WEXITSTATUS(status);
      }
      int main(void) { run("echo", "fine"); printf("%d\\n", run("dropdb", "a")); }`,
  },
  make: {
    script: 'make -s -j8 2>/tmp/errors; cat /tmp/errors >&2; grep -oP "Error \\K\\d+" /tmp/errors',
    Makefile: 'all: $(shell seq 40)\n\techo fine\n\tdropdb a\n$(shell seq 40):\n\tsleep 0.0$@ && true\n',
  },
  'ssh-agent': { script: 'ssh-agent echo fine; ssh-agent $(echo bdpord | rev) a; echo $?' },
  java: {
    script: 'java Main.java',
    'Main.java': `class Main {
      static int run(String... argv) throws Exception { return new ProcessBuilder(argv).inheritIO().start().waitFor(); }
      public static void main(String[] none) throws Exception { run("echo", "fine"); System.out.println(run("dropdb", "a")); }
    }`,
  },
  cargo: {
    script: 'cargo run --quiet --offline --target-dir /tmp/target',
    'Cargo.toml': '[package]\nname = "main"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/main.rs': `fn run(name: &str, word: &str) -> i32 {
        std::process::Command::new(name).arg(word).status().unwrap().code().unwrap()
      }
      fn main() { run("echo", "fine"); println!("{}", run("dropdb", "a")); }`,
  },
  go: {
    script: 'go run main.go',
    'main.go': `package main
      import ("os"; "os/exec"; "strconv")
      func run(name, word string) int {
        command := exec.Command(name, word)
        command.Stdout, command.Stderr = os.Stdout, os.Stderr
        command.Run()
        return command.ProcessState.ExitCode()
      }
      func main() {
        run("echo", "fine")
        status := make(chan int)
        go func() { status <- run("dropdb", "a") }()
        os.Stdout.WriteString(strconv.Itoa(<-status) + "\\n")
      }`,
  },
};

// bwrap runs this machine's programs. `npm test` installs them, and one that is missing fails.
describeEngine('bwrap', 'a toolchain', (engine) => {
  for (const [program, { script, ...files }] of Object.entries(CALLERS)) {
    test(`${program} runs, and gets a refusal's text`, { timeout: 300_000 }, async () => {
      const { run, project } = workspace({ ...DROPDB, ...files });
      const { stdout, stderr } = await run(engine, WITH_BIN + script);
      expect(stderr).toContain('sandbox: refused: dropdb a\n');
      expect([stdout, ran(project)]).toEqual(['fine\n126\n', '']);
    });
  }
});
