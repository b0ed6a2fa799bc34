package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
	"weak"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// maxEntries is the most entries of a folder in one result.
const maxEntries = 1000

// listingLife is how long the later pages of a folder come from its first listing.
const listingLife = time.Minute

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
}

type listEntry struct {
	Name     masked `json:"name"`
	Type     masked `json:"type"`
	Size     int64  `json:"size"`
	Mode     masked `json:"mode"`
	Modified masked `json:"modified"`
}

func listTool() Tool {
	return New(Spec[listArgs]{
		Name:        "host_ls",
		Description: "List a folder, 1000 entries at a time, or describe one file.",
		Effect:      Reads,
		Request:     func(args listArgs) Request { return args.request("") },
	}, listPage)
}

func listPage(ctx context.Context, c *Call, args listArgs) (listResult, error) {
	here, kept := listPlace{host: c.host.ID, path: args.Path, sudo: args.Sudo}, &c.set.listing
	whole := kept.Load()
	if same := whole != nil && whole.place == here; !same || args.Offset == 0 {
		if same {
			kept.CompareAndSwap(whole, nil)
		}
		entries, err := listEntries(ctx, c, args.Path)
		if err != nil {
			return listResult{}, err
		}
		if whole = (&listing{here, entries}); len(entries) > maxEntries {
			kept.Store(whole)
			expired := weak.Make(whole) // the timer must not hold on to one that is replaced
			time.AfterFunc(listingLife, func() { kept.CompareAndSwap(expired.Value(), nil) })
		}
	}
	rest := whole.entries[min(args.Offset, uint(len(whole.entries))):]
	if len(rest) <= maxEntries {
		return listResult{Entries: rest}, nil
	}
	return listResult{Entries: rest[:maxEntries], NextOffset: int(args.Offset) + maxEntries}, nil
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
