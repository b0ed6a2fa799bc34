package shellfs

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

//go:embed scripts/former.sh
var formerScript string

// formerFunction defines former, which a script calls before it replaces or removes $p.
func formerFunction(ctx context.Context) string {
	if filesys.FormerOf(ctx) == nil {
		return "former() { :; }"
	}
	return "most=" + strconv.Itoa(filesys.MaxFormer) + "\n" + formerScript
}

func parseFormer(record string) (former filesys.Former) {
	kind, rest, _ := strings.Cut(record, "\n")
	if size, err := strconv.ParseInt(kind, 10, 64); err == nil {
		former.Size = &size
		if former.HasContent = int64(len(rest)) == size; former.HasContent {
			former.Content = rest
		}
	} else if kind == "folder" {
		// Only whole names are taken: masking would not know a part of a secret.
		former.Files = strings.Split(strings.TrimPrefix(strings.TrimSuffix(rest, "\n"), "./"), "\n./")
		if former.MoreFiles = len(rest) >= filesys.MaxFormer; former.MoreFiles || rest == "" {
			former.Files = former.Files[:len(former.Files)-1]
		}
	}
	former.Absent = kind == "absent"
	return former
}
