package shellfs

import (
	_ "embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

var (
	//go:embed scripts/common.sh
	commonScript string
	//go:embed scripts/unreadable.sh
	unreadableScript string
	//go:embed scripts/unwritable.sh
	unwritableScript string
	//go:embed scripts/describe.sh
	describeScript string
	//go:embed scripts/remove.sh
	removeScript string
	//go:embed scripts/follow.sh
	followScript string
	//go:embed scripts/store.sh
	storeOnly string
	//go:embed scripts/lock.sh
	lockScript string
	//go:embed scripts/blocks.sh
	blocksScript string
	//go:embed scripts/write.sh
	writeScript string
	//go:embed scripts/excerpt.sh
	excerptScript string
	//go:embed scripts/unpack.sh
	unpackScript string
)

var storeScript = lockScript + storeOnly

// program joins scripts to the common ones.
func program(scripts ...string) string {
	return compact(commonScript, unreadableScript) + compact(scripts...)
}

// compact joins scripts, without comments and indentation.
func compact(scripts ...string) string {
	var text strings.Builder
	for _, script := range scripts {
		for line := range strings.Lines(script) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				text.WriteString(line + "\n")
			}
		}
	}
	return text.String()
}

// assign returns a command that sets variables, given as names and values.
func assign(pairs ...string) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		text.WriteString(pairs[i] + "=" + remote.Quote(pairs[i+1]) + " ")
	}
	return text.String() + ";"
}

// octal returns mode as chmod takes it, or nothing for zero.
func octal(mode fs.FileMode) string {
	if mode == 0 {
		return ""
	}
	return fmt.Sprintf("%o", filesys.ToUnix(mode))
}

// storeVariables returns the assignments that scripts/store.sh describes.
func storeVariables(temp string, how filesys.Change) string {
	var stamp, when string
	if !how.ModTime.IsZero() {
		stamp, when = "-t", how.ModTime.UTC().Format("200601021504.05")
	}
	return assign("temp", temp, "mode", octal(how.Mode), "fresh", octal(how.NewMode),
		"stamp", stamp, "when", when, "append", flag(how.Append), "sum", how.IfSum,
		"new_owner", how.Owner, "force", flag(how.Force), "on_signal", "exit 1")
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}
