package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"weak"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// maxEntries is the most entries of a folder in one result, and maxListedLines the
	// most in the text form, where every one fills a model's context.
	maxEntries     = 1000
	maxListedLines = 200
	// entrySize is the most that an entry takes in JSON beside its name.
	entrySize = 110
	// listingLife is how long the later pages of a folder come from its first listing.
	listingLife = time.Minute
)

// A listing is the last folder that needed several pages. Listing it anew for each
// would be quadratic, and would skip or repeat entries of a folder that changes.
type listing struct {
	place   listPlace
	entries []listEntry
}

type listPlace struct {
	host, path string
	sudo       bool
}

type listArgs struct {
	target
	Offset uint `json:"offset,omitempty"`
}

type listResult struct {
	Entries    []listEntry `json:"entries"`
	NextOffset int         `json:"next_offset,omitempty"`

	total int
}

type listEntry struct {
	Name     masked `json:"name"`
	Type     masked `json:"type"`
	Size     int64  `json:"size"`
	Mode     masked `json:"mode"`
	Modified masked `json:"modified"`

	mode fs.FileMode
}

func listTool() Tool {
	return New(Spec[listArgs]{
		Name:        "host_ls",
		Description: "List a folder, a page at a time, or describe one file.",
		Effect:      Reads,
		Request:     func(args listArgs) Request { return args.request("") },
	}, listPage)
}

func listPage(ctx context.Context, c *Call, args listArgs) (listResult, error) {
	here, kept := listPlace{host: c.host.ID, path: args.Path, sudo: args.Sudo}, &c.set.listing
	whole := kept.Load()
	same := whole != nil && whole.place == here
	fresh := !same || args.Offset == 0
	if fresh {
		if same {
			kept.CompareAndSwap(whole, nil)
		}
		entries, err := listEntries(ctx, c, args.Path)
		if err != nil {
			return listResult{}, err
		}
		whole = &listing{here, entries}
	}
	rest := whole.entries[min(args.Offset, uint(len(whole.entries))):]
	result := listResult{Entries: rest[:c.entriesThatFit(rest)], total: len(whole.entries)}
	if len(result.Entries) < len(rest) {
		result.NextOffset = int(args.Offset) + len(result.Entries)
		if fresh {
			kept.Store(whole)
			expired := weak.Make(whole) // the timer must not hold on to one that is replaced
			time.AfterFunc(listingLife, func() { kept.CompareAndSwap(expired.Value(), nil) })
		}
	}
	return result, nil
}

// entriesThatFit returns how many of entries the call's result can hold, and at least one.
func (c *Call) entriesThatFit(entries []listEntry) int {
	most, room := maxEntries, c.room()
	if c.text {
		most = maxListedLines
	}
	for i, entry := range entries {
		if c.text {
			room -= c.size(entry.line())
		} else {
			room -= c.size(entry.Name) + entrySize
		}
		if i == most || room < 0 && i > 0 {
			return i
		}
	}
	return len(entries)
}

func listEntries(ctx context.Context, c *Call, path string) ([]listEntry, error) {
	infos, err := c.files().List(ctx, path)
	if errors.Is(err, filesys.ErrNotFolder) { // as ls does, describe the file itself
		infos = make([]fs.FileInfo, 1)
		infos[0], err = c.files().Stat(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	entries := make([]listEntry, len(infos))
	for i, info := range infos {
		entries[i] = listEntry{
			Name: masked(c.masker.String(info.Name())), Type: typeName(info.Mode()), Size: info.Size(),
			Mode:     masked(fmt.Sprintf("%04o", filesys.ToUnix(info.Mode()))),
			Modified: masked(info.ModTime().UTC().Format(time.RFC3339)),
			mode:     info.Mode(),
		}
	}
	// With any trace of the real names' order, an agent could bisect a secret in one.
	slices.SortFunc(entries, func(a, b listEntry) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	return entries, nil
}

func typeName(mode fs.FileMode) masked {
	switch mode.Type() {
	case 0:
		return "file"
	case fs.ModeDir:
		return "dir"
	case fs.ModeSymlink:
		return "symlink"
	}
	return "other"
}

func (r listResult) Render(page *Page) {
	for _, entry := range r.Entries {
		page.output(entry.line())
	}
	if r.NextOffset > 0 {
		page.Status("%d entries, times in UTC; more at offset %d", r.total, r.NextOffset)
	} else {
		page.Status("%s, times in UTC", countOf(r.total, "entry", "entries"))
	}
}

// line returns the entry much as ls -l does.
func (e listEntry) line() masked {
	when := strings.Replace(string(e.Modified), "T", " ", 1)
	when = when[:strings.LastIndexByte(when, ':')]
	return masked(fmt.Sprintf("%s %7d %s %s\n", modeLetters(e.mode), e.Size, when, oneLine(e.Name)))
}

// oneLine quotes a name that would not stand out as one.
func oneLine(name masked) masked {
	if text := string(name); strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text {
		return masked(strconv.Quote(text))
	}
	return name
}

var typeLetters = map[fs.FileMode]byte{
	0: '-', fs.ModeDir: 'd', fs.ModeSymlink: 'l', fs.ModeNamedPipe: 'p', fs.ModeSocket: 's',
	fs.ModeDevice: 'b', fs.ModeDevice | fs.ModeCharDevice: 'c',
}

// modeLetters returns a mode as ls writes it, which [fs.FileMode.String] does not.
func modeLetters(mode fs.FileMode) []byte {
	letters := []byte(mode.Perm().String())
	letters[0] = cmp.Or(typeLetters[mode.Type()], '?')
	for i, special := range []fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky} {
		if execute := &letters[3*i+3]; mode&special != 0 && *execute == 'x' {
			*execute = "sst"[i]
		} else if mode&special != 0 {
			*execute = "SST"[i]
		}
	}
	return letters
}
