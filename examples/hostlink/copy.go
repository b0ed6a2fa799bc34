package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

type copyFunc func(ctx context.Context, files hostfs.Files, from, to string, options hostfs.CopyOptions) (hostfs.Copied,
	error)

// scpStyle matches user@host:path, host:/path and host:, but no drive's letter.
// Taken as a path, that would make a folder of that name.
var scpStyle = regexp.MustCompile(`^([^/\\:]+@[^/\\:]+:|[^/\\:]{2,}:([/~]|$))`)

func putCommand(desk intake.Desk) *cobra.Command {
	return copyCommand(desk, put, approval.Write, &cobra.Command{
		Use:     "put RUN-FLAGS [--sudo] LOCAL REMOTE",
		Short:   "Copy a file or a folder to the server",
		Example: "  hostlink put --intake admin@box --sudo site /var/www",
	})
}

func getCommand(desk intake.Desk) *cobra.Command {
	return copyCommand(desk, get, approval.Read, &cobra.Command{
		Use:     "get RUN-FLAGS [--sudo] REMOTE LOCAL",
		Short:   "Copy a file or a folder from the server",
		Example: "  hostlink get --intake admin@box /var/log/nginx logs",
	})
}

// put and get copy a folder into one that exists, as scp does. The library would
// lay its content over what is there.
func put(ctx context.Context, files hostfs.Files, from, to string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	if isFolder(os.Stat(from)) && isFolder(files.Stat(ctx, to)) {
		to += "/"
	}
	return files.Put(ctx, from, to, options)
}

func get(ctx context.Context, files hostfs.Files, from, to string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	if isFolder(os.Stat(to)) {
		to += "/"
	}
	return files.Get(ctx, from, to, options)
}

// isFolder leaves a failure for the copy to meet and explain.
func isFolder(info fs.FileInfo, err error) bool { return err == nil && info.IsDir() }

func copyCommand(desk intake.Desk, transfer copyFunc, class approval.Class, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ExactArgs(2)
	sudo := cmd.Flags().Bool("sudo", false, "use root's rights on the server")
	flags := addLinkFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.ContainsFunc(args, scpStyle.MatchString) {
			return usageError(cmd, "a path cannot start with HOST:, as it does for scp; "+
				"name the server with --intake, or put ./ before such a name")
		}
		request := approval.Request{Call: fmt.Sprintf("%q to %q", args[0], args[1]), Class: class}
		if flags.values.Sudo = *sudo; *sudo {
			request.Class = approval.Write
		}
		return flags.use(cmd.Context(), request, func(link *targethost.Link) error {
			files := link.Files()
			if *sudo {
				files = files.Sudo()
			}
			var bar progress
			copied, err := transfer(cmd.Context(), files, args[0], args[1], bar.options())
			bar.end(copied, err)
			for _, name := range copied.Skipped {
				warn("skipped " + name + ", which is a special file or a link that leads out of the folder")
			}
			return failWith(exitFailure, err)
		})
	}
	return cmd
}

// progress shows a copy on standard error, if that is a terminal. A bar that
// cannot be drawn is no reason to stop a copy, so its errors are dropped.
type progress struct{ bar *progressbar.ProgressBar }

func (p *progress) options() hostfs.CopyOptions {
	if !isTerminal(os.Stderr) {
		return hostfs.CopyOptions{}
	}
	return hostfs.CopyOptions{Progress: p.update}
}

func (p *progress) update(done, total int64) {
	if p.bar == nil {
		if total == 0 {
			total = -1 // not known, which draws a spinner
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	_ = p.bar.Set64(done)
}

func (p *progress) end(copied hostfs.Copied, err error) {
	if p.bar == nil {
		return
	}
	_ = p.bar.Clear()
	_ = p.bar.Exit()
	if err == nil {
		fmt.Fprintf(os.Stderr, "Copied %s, %d bytes.\n", counted(copied.Files, "file"), copied.Bytes)
	}
}
