package shellfs

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

var (
	//go:embed scripts/former.sh
	formerScript string
	//go:embed scripts/extract.sh
	extractScript string
)

// The records of former.sh. All but the first may hold any bytes.
const (
	recordPath    = 'P' // of the file that is written, or of the folder that is archived
	recordFormer  = 'O'
	recordMoved   = 'M'
	recordLeft    = 'L'
	recordArchive = 'A'
)

// maxArchives is how many one script may send.
const maxArchives = 16

// formerFunctions defines what a script calls before it destroys something.
func (b backend) formerFunctions(ctx context.Context) string {
	if filesys.FormerOf(ctx) == nil {
		return "former() { :; }; former_file() { :; }; former_entry() { :; }; " +
			"former_entries() { :; }; former_upload() { :; }"
	}
	return fmt.Sprintf("most=%d most_archived=%d end=%s\n", filesys.MaxFormer, filesys.MaxArchive, b.recordEnd) +
		formerScript
}

func holdsContent(kind byte) bool {
	return kind == recordFormer || kind == recordMoved || kind == recordLeft || kind == recordArchive
}

// takeFormer reports whether a record of former.sh makes sense.
func takeFormer(former *filesys.Former, kind byte, text string) bool {
	switch {
	case former == nil:
		return false
	case kind == recordPath:
		former.Path = text
	case kind == recordFormer:
		parseFormer(former, text)
	case kind == recordMoved:
		former.Moved = new(filesys.Former)
		parseFormer(former.Moved, text)
	case kind == recordLeft:
		former.Left = new(filesys.Former)
		parseFormer(former.Left, text)
	case len(former.Archives) == maxArchives:
		return false
	default:
		tar, whole := strings.CutSuffix(text, ".")
		if !whole || len(text) >= filesys.MaxArchive {
			tar = ""
		}
		former.Archives = append(former.Archives, filesys.Archive{Dir: former.Path, Tar: tar})
	}
	return true
}

func parseFormer(former *filesys.Former, record string) {
	header, rest, _ := strings.Cut(record, "\n")
	if _, err := fmt.Sscanf(header, "absent %d", &former.Made); err == nil {
		former.Absent = true
		return
	}
	var mode uint32
	var size int64
	if _, err := fmt.Sscanf(header, "%x %s %d", &mode, &former.Owner, &size); err != nil {
		return
	}
	switch former.Mode = filesys.FromUnix(mode); {
	case former.Mode.IsRegular():
		former.Size = &size
		if former.HasContent = int64(len(rest)) == size; former.HasContent {
			former.Content = rest
		}
	case former.Mode.Type() == fs.ModeSymlink:
		former.Target = strings.TrimSuffix(rest, "\n")
	case former.Mode.IsDir():
		// Only whole names are taken: masking would not know a part of a secret.
		former.Files = strings.Split(strings.TrimPrefix(strings.TrimSuffix(rest, "\n"), "./"), "\n./")
		if former.MoreFiles = len(rest) >= filesys.MaxFormer; former.MoreFiles || rest == "" {
			former.Files = former.Files[:len(former.Files)-1]
		}
	}
}

// dropSurvivors leaves those of a folder's files that are known to be gone, after its removal has failed.
func dropSurvivors(former *filesys.Former, recursive bool) {
	if left := former.Left; left == nil || left.MoreFiles {
		former.Files = nil
	} else {
		survivors := slices.Sorted(slices.Values(left.Files))
		former.Files = slices.DeleteFunc(former.Files, func(name string) bool {
			_, survives := slices.BinarySearch(survivors, name)
			return survives
		})
	}
	// With no file to name, it may still have taken empty folders.
	former.MoreFiles = recursive && former.Mode.IsDir() && (former.MoreFiles || len(former.Files) == 0)
}

// Extract implements [filesys.Extractor].
func (b backend) Extract(ctx context.Context, archive filesys.Archive) error {
	variables := assign("temp", b.op.StagedName(), "length", fmt.Sprint(len(archive.Tar)))
	command := b.command("restore in", filesys.Join(archive.Dir, ""), variables,
		unwritableScript, followScript, extractScript)
	u := &upload{backend: b, ctx: ctx, command: command}
	u.commit(1, int64(len(archive.Tar)))
	_, err := u.Write([]byte(archive.Tar))
	return u.finish(err)
}
