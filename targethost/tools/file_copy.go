package tools

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

const (
	// maxNames is the most names in each list of a copy's result, and maxNamedLines
	// the most in the text form.
	maxNames      = 100
	maxNamedLines = 20
	maxPatterns   = 200
)

type copyArgs struct {
	Local   string   `json:"local" tool:"short" jsonschema:"inside the scratch folder"`
	Remote  string   `json:"remote" tool:"base64,short"`
	Exclude []string `json:"exclude,omitempty" tool:"short"`
	Delete  bool     `json:"delete,omitempty"`
	DryRun  bool     `json:"dry_run,omitempty"`
	Sudo    bool     `json:"sudo,omitempty"`
}

func (args copyArgs) request() Request {
	detail := "local " + args.Local + word(args.Delete, ", delete") + word(args.DryRun, ", dry run") +
		word(len(args.Exclude) > 0, ", exclude "+strings.Join(args.Exclude, " "))
	request := Request{Path: args.Remote, Detail: detail, Sudo: args.Sudo}
	if args.Delete && !args.DryRun {
		request.AtLeast = approval.Destructive
	}
	return request
}

// nestsUnlikeRsync reports whether a folder goes inside its destination, where rsync would copy its content.
func nestsUnlikeRsync(source, destination string) bool {
	name := path.Base(source)
	return strings.HasSuffix(source, "/") && strings.HasSuffix(destination, "/") && name != "." && name != "/"
}

func (args copyArgs) check(source, destination string) error {
	if args.Delete && nestsUnlikeRsync(source, destination) {
		return ErrBadArguments.Errorf("with a slash after both paths, it is unclear which folder delete is to clear").
			Next("For the folder's content, leave out the destination's slash; to put the folder inside, the source's")
	}
	if len(args.Exclude) > maxPatterns {
		return ErrTooLarge.Errorf("exclude has more than %d patterns", maxPatterns).Next("Use wider ones")
	}
	return nil
}

func (c *Call) copyOptions(ctx context.Context, args copyArgs) hostfs.CopyOptions {
	report := progress(ctx)
	return hostfs.CopyOptions{
		Root: c.set.scratch.root, Exclude: args.Exclude, Delete: args.Delete, DryRun: args.DryRun,
		MatchAs:  c.given.String,
		Progress: func(done, total int64) { report(Progress{done, total}) },
	}
}

func putTool() Tool {
	return New(Spec[copyArgs]{
		Name: "host_put",
		Description: "Upload a file or folder of any size; only what differs is sent. " +
			"A folder's content goes to remote itself; with a / after remote, the folder goes inside. " +
			"exclude, delete and dry_run are as in rsync.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     copyArgs.request,
		Check:       func(_ *Call, args copyArgs) error { return args.check(args.Local, args.Remote) },
		Digest: func(ctx context.Context, c *Call, args copyArgs) (string, error) {
			frozen, err := c.freeze(ctx, args)
			if err != nil {
				return "", c.set.scratch.explain(err)
			}
			defer frozen.remove()
			c.approvedMode = frozen.mode
			return frozen.digest, nil
		},
	}, put)
}

func put(ctx context.Context, c *Call, args copyArgs) (copyResult, error) {
	local, options := c.set.scratch.relative(args.Local), c.copyOptions(ctx, args)
	if c.approvedDigest != "" {
		frozen, err := c.freeze(ctx, args)
		if err != nil {
			return copyResult{}, err
		}
		defer frozen.remove()
		if frozen.digest != c.approvedDigest || frozen.mode != c.approvedMode {
			return copyResult{}, ErrApprovalDenied.
				Errorf("%s has changed since it was shown for approval, so nothing was sent", args.Local).
				Next("Call again, and leave it as it is meanwhile")
		}
		local, options.Root = frozen.name, frozen.root
	}
	options.Filter = c.uploadFilter()
	ctx, finish := c.track(ctx)
	copied, err := c.putAndRecord(ctx, local, args.Remote, options)
	if !args.DryRun {
		c.entry.BytesIn = copied.Bytes
		c.noteFilledIn()
	}
	result := c.copyResult(args, copied)
	result.undoable = finish(err)
	if err != nil {
		return result, partly(c.set.scratch.explain(err), args, copied)
	}
	c.noteNesting(args.Local, args.Remote)
	return result, nil
}

// partly adds to a copy's failure what it had done by then.
func partly(err error, args copyArgs, copied hostfs.Copied) error {
	if args.DryRun || copied.Files+len(copied.Deleted) == 0 {
		return err
	}
	return fault.From(err).About("after " + countOf(copied.Files, "file was", "files were") + " copied" +
		word(len(copied.Deleted) > 0, fmt.Sprintf(" and %d deleted", len(copied.Deleted))))
}

func (c *Call) noteNesting(source, destination string) {
	if nestsUnlikeRsync(source, destination) {
		place := c.masker.String(destination + path.Base(source))
		c.noteQuoting("The destination ends with a slash, so the folder is at", place)
	}
}

func getTool() Tool {
	return New(Spec[copyArgs]{
		Name: "host_get",
		Description: "Download, as host_put uploads. " +
			"Text comes masked; a binary file that masking would change is refused.",
		Effect:        Reads,
		WritesFiles:   true,
		Request:       copyArgs.request,
		Check:         func(_ *Call, args copyArgs) error { return args.check(args.Remote, args.Local) },
		writesScratch: true,
	}, get)
}

func get(ctx context.Context, c *Call, args copyArgs) (copyResult, error) {
	scratch := c.set.scratch
	defer staging.NoteDownload(c.set.config.Dir, scratch.path, c.entry.Staged)()
	var mu sync.Mutex
	counts := map[string]int{} // of secrets by file, as one may be read twice
	options := c.copyOptions(ctx, args)
	options.Protect = scratch.protection()
	options.Admit = func(name string) error {
		if c.fileMasker().String(name) != name {
			return ErrMaskedContent.Errorf("the name %s holds a secret", name).
				Next("Fetch that file by itself, under another local name")
		}
		return nil
	}
	options.Filter = func(file string, dst io.Writer) io.WriteCloser {
		return c.newDownload(file, dst, func(count int) error {
			mu.Lock()
			defer mu.Unlock()
			if counts[file] = count; scratch.isPersons {
				return hostfs.ErrKeepExisting
			}
			return nil
		})
	}
	copied, err := c.files().Get(ctx, args.Remote, scratch.relative(args.Local), options)
	if !args.DryRun {
		c.entry.BytesOut = copied.Bytes
	}
	if scratch.isPersons && !args.DryRun && copied.Files+len(copied.Deleted) > 0 {
		c.lostToADownload()
	}
	if err != nil {
		return copyResult{}, partly(scratch.explain(err), args, copied)
	}
	c.noteNesting(args.Remote, args.Local)
	// A copy's names are paths from its source, or that source's own name.
	var kept, inexact []string
	result := c.copyResult(args, copied)
	for _, file := range slices.Sorted(maps.Keys(counts)) {
		name := strings.TrimPrefix(file, strings.TrimSuffix(args.Remote, "/")+"/")
		_, skipped := slices.BinarySearch(copied.Skipped, name)
		if skipped || file == args.Remote && copied.Files == 0 {
			kept = append(kept, name)
		} else {
			inexact, result.Masked = append(inexact, name), result.Masked+counts[file]
		}
	}
	if len(kept) == 1 && kept[0] == args.Remote {
		return copyResult{}, ErrMaskedContent.
			Errorf("%s holds a secret, and a masked copy would replace your file", args.Remote).
			Next("Fetch it under a new local name")
	}
	if len(inexact) > 0 {
		c.noteQuoting("Masking changed these, so they are not exact copies", c.someOf(inexact)+".")
	}
	if len(kept) > 0 {
		c.noteQuoting("These hold secrets, and a masked copy does not replace a local file", c.someOf(kept)+".")
	}
	if len(copied.Skipped) > len(kept) && scratch.isPersons {
		c.Note("%s.", protectionRule)
	}
	return result, nil
}

// someOf returns a few names for a sentence.
func (c *Call) someOf(names []string) string {
	const most, longest = 5, 80
	var shown []string
	for _, name := range c.maskedNames(names)[:min(len(names), most)] {
		shown = append(shown, shorten(string(oneLine(name)), longest))
	}
	return strings.Join(shown, ", ") + word(len(names) > most, fmt.Sprintf(" and %d more", len(names)-most))
}

// maskedNames sorts names only once they are masked, so that their order tells nothing.
func (c *Call) maskedNames(names []string) []masked {
	list := make([]masked, len(names))
	for i, name := range names {
		list[i] = masked(c.masker.String(name))
	}
	slices.Sort(list)
	return list
}

type copyResult struct {
	Files     int      `json:"files"`
	Bytes     int64    `json:"bytes"`
	Unchanged int      `json:"unchanged"`
	Masked    int      `json:"masked,omitempty"`
	Local     string   `json:"local"`
	Changed   []masked `json:"changed,omitempty"`
	Deleted   []masked `json:"deleted,omitempty"`
	Skipped   []masked `json:"skipped,omitempty"`
	undoable

	dryRun       bool
	localIsKnown bool // the agent gave it whole
	deleted      int
}

func (c *Call) copyResult(args copyArgs, copied hostfs.Copied) copyResult {
	most := maxNames
	if c.text {
		most = maxNamedLines
		if len(copied.Changed) > most && copied.Unchanged == 0 { // all was copied, so the count says it all
			copied.Changed = nil
		}
	}
	named := func(field string, names []string) []masked {
		list, room := c.maskedNames(names), c.room()/4
		for i, name := range list {
			if room -= c.size(name) + len(field); room < 0 || i == most {
				c.Note("%d more are %s, and not named.", len(list)-i, field)
				return list[:i]
			}
		}
		return list
	}
	return copyResult{
		Files: copied.Files, Bytes: copied.Bytes, Unchanged: copied.Unchanged,
		Local:   c.set.scratch.absolute(args.Local),
		Changed: named("changed", copied.Changed), Deleted: named("deleted", copied.Deleted),
		Skipped: named("skipped", copied.Skipped), dryRun: args.DryRun, deleted: len(copied.Deleted),
		localIsKnown: filepath.IsAbs(args.Local),
	}
}

func (r copyResult) Render(page *Page) {
	for i, names := range [][]masked{r.Changed, r.Deleted, r.Skipped} {
		for _, name := range names {
			page.output([]masked{"", "deleted ", "skipped "}[i] + oneLine(name) + "\n")
		}
	}
	page.Status("%s%s copied, %d bytes%s%s%s%s", word(r.dryRun, "dry run, nothing done: "),
		countOf(r.Files, "file", "files"), r.Bytes, word(r.Unchanged > 0, fmt.Sprintf("; %d unchanged", r.Unchanged)),
		word(r.deleted > 0, fmt.Sprintf("; %d deleted", r.deleted)), r.mention(),
		word(!r.localIsKnown, "; local is "+r.Local))
}
