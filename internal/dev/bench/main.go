//go:build linux

// Command bench times hostlink beside OpenSSH and prints Markdown tables. It
// builds the binaries and starts a lab, so it needs root.
//
//	go run ./internal/dev/bench [-sweep] [-run REGEXP] [-quick] [-dir DIR]
//
// It fails if any work gave wrong bytes, and never over a time. The rows are in
// targets.go and sweep.go, and docs/performance.md has the method.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// builtVariable hands the folder with the binaries to the process in the lab.
const builtVariable = "BENCH_BUILT"

func main() {
	selected := regexp.MustCompile("")
	flag.TextVar(selected, "run", selected, "measure only the rows whose name matches this `regexp`")
	sweeping := flag.Bool("sweep", false, "measure every tool and interface at several sizes, in place of the targets")
	quick := flag.Bool("quick", false, "one round and small sizes, to see that the rows work")
	parent := flag.String("dir", "/tmp", "the `folder` in which both sides keep their files; not under /home, /root or /run")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	err := attempt(func() {
		tables := targets(scale{*quick})
		if *sweeping {
			tables = sweep(scale{*quick})
		}
		tables = choose(tables, selected)
		if built := os.Getenv(builtVariable); built != "" {
			l := enterLab(ctx, built)
			fmt.Println(l.describe(ctx))
			check(report(ctx, os.Stdout, l, tables, scale{*quick}))
		} else {
			rerunInLab(ctx, *parent)
		}
	})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// rerunInLab builds the binaries, while the module proxy is still in reach, and
// runs this program again on the lab's client side. A lab that was up stays up.
func rerunInLab(ctx context.Context, parent string) {
	expect(os.Geteuid() == 0, "the lab needs root. Run this with sudo")
	module := output(ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	built := must(os.MkdirTemp(must(filepath.Abs(parent)), "hostlink-bench-"))
	defer os.RemoveAll(built)
	check(os.Chmod(built, 0o755))
	output(ctx, "env", "CGO_ENABLED=0", "go", "build", "-C", module, "-o", built, "./examples/...")

	check(os.Setenv("LAB_NAME", cmp.Or(os.Getenv("LAB_NAME"), "bench")))
	script := filepath.Join(module, "internal/dev/lab/lab")
	if isDown := exec.CommandContext(ctx, script, "root", "true").Run() != nil; isDown {
		defer output(context.WithoutCancel(ctx), script, "down")
	}
	cmd := exec.CommandContext(ctx, script, append([]string{"run", must(os.Executable())}, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), builtVariable+"="+built)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	check(cmd.Run())
}
