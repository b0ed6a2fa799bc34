package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

type writeArgs struct {
	target
	Content string `json:"content" tool:"base64,payload"`
	Mode    string `json:"mode,omitempty" tool:"short" jsonschema:"octal, such as 0640"`
	Append  bool   `json:"append,omitempty"`
	checked
}

func (args writeArgs) mode() (fs.FileMode, error) {
	if args.Mode == "" {
		return 0, nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(args.Mode, "0o"), 8, 12)
	if err != nil || bits == 0 {
		return 0, ErrBadArguments.Errorf("mode is not an octal number from 1 to 7777").Next(`Give one such as "0640"`)
	}
	return filesys.FromUnix(uint32(bits)), nil
}

// outcome lets a person approve, unseen, a write to a file that is too large to read or is write-only.
func (args writeArgs) outcome(c *Call, old []byte, unread error) ([]byte, error) {
	if unread != nil && !errors.Is(unread, hostfs.ErrNotFound) && !cannotBeShown(unread) {
		return nil, unread
	}
	if !args.Append {
		old = nil
	}
	return slices.Concat(old, []byte(c.inject(args.Content))), nil
}

type writeResult struct {
	Bytes int64 `json:"bytes"`
	undoable
}

func (r writeResult) Render(page *Page) {
	page.Status("%s written%s", countOf(int(r.Bytes), "byte", "bytes"), r.mention())
}

func writeTool() Tool {
	return New(Spec[writeArgs]{
		Name: "host_write",
		Description: "Write a file, whole or not at all, making missing folders. " +
			"An existing file keeps its mode, owner and links.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args writeArgs) Request { return args.withCheck(args.request(word(args.Append, "append"))) },
		Check: func(c *Call, args writeArgs) error {
			_, err := args.mode()
			if err == nil && !args.Append {
				err = c.set.escapes.refuse(c.hostFile(args.Path), args.Content)
			}
			return cmp.Or(err, args.allowed(c))
		},
	}, func(ctx context.Context, c *Call, args writeArgs) (writeResult, error) {
		mode, _ := args.mode() // checked above
		if c.shown.failure != nil {
			return writeResult{}, c.shown.failure
		}
		options := hostfs.WriteOptions{Mode: mode, Append: args.Append, IfSum: c.shown.oldSum}
		ctx, old := c.withFormer(ctx)
		ctx, finish := c.track(ctx)
		n, err := args.files(c).Write(ctx, args.Path, strings.NewReader(args.Content), options)
		if err != nil {
			return writeResult{}, err
		}
		c.noteFilledIn()
		c.entry.BytesIn = n
		c.recordWrite(args.Path, "", *old, written(*old, versionOf(args.Content), options))
		return writeResult{n, finish(nil)}, nil
	})
}

type moveArgs struct {
	target
	To string `json:"to" tool:"base64,short"`
}

func moveTool() Tool {
	return New(Spec[moveArgs]{
		Name:        "host_move",
		Description: "Rename a file or folder, replacing a file that is there. End `to` with / to move into a folder.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args moveArgs) Request { return args.request("to " + args.To) },
	}, func(ctx context.Context, c *Call, args moveArgs) (undoable, error) {
		ctx, replaced := c.withFormer(ctx)
		ctx, finish := c.track(ctx)
		err := c.files().Move(ctx, args.Path, args.To)
		if err == nil {
			c.recordMove(args.Path, args.To, *replaced)
		}
		return finish(err), err
	})
}

type deleteArgs struct {
	target
	Recursive bool `json:"recursive,omitempty"`
}

func deleteTool() Tool {
	return New(Spec[deleteArgs]{
		Name:        "host_delete",
		Description: "Delete a file, a link or an empty folder; with recursive, a full one.",
		Effect:      Destroys,
		Request:     func(args deleteArgs) Request { return args.request(word(args.Recursive, "recursive")) },
	}, func(ctx context.Context, c *Call, args deleteArgs) (undoable, error) {
		remove := c.files().Delete
		if args.Recursive {
			remove = c.files().DeleteAll
		}
		ctx, old := c.withFormer(ctx)
		if args.Recursive { // whatever the log keeps, as the agent is told what a failure took
			ctx = filesys.WithFormer(ctx, old)
		}
		ctx, finish := c.track(ctx)
		err := remove(ctx, args.Path)
		if err == nil {
			c.recordDelete(args.Path, *old)
			c.set.escapes.forget(c.hostFile(args.Path))
		} else if old.LostFiles() {
			c.recordLostFiles(args.Path, *old)
			err = fault.From(err).About("a part of the folder may be gone")
		}
		return finish(err), err
	})
}
