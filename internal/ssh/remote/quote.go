package remote

import "strings"

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Portable returns an exec line that has sh run script, and that bash, zsh,
// ash, fish and csh all read alike. The script finds its own text in $_hl.
func Portable(script string) string { return portable(escape(script, false)) }

func portable(escaped string) string {
	return `exec sh -c '_hl=$(printf "$1");eval "$_hl"' sh '` + escaped + `'`
}

// escape writes as octal escapes the bytes that printf or some login shell treats
// specially between single quotes, and those that a command line with no such
// quotes, as on Windows, would act on.
//
// An exec line is in the process list while the start-up files run. With
// breakWords no three bytes of text stay together, so that no search finds them there.
func escape(text string, breakWords bool) string {
	escaped, run := make([]byte, 0, 2*len(text)), 0
	for _, b := range []byte(text) {
		if run++; b < ' ' || b > '~' || strings.IndexByte(`'\!%&|<>`, b) >= 0 || breakWords && run == 3 {
			escaped, run = append(escaped, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7), 0
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

// pathWord returns a shell word for a folder. It gives ~ the value of home, and
// keeps a relative name from being taken for an option or looked up in CDPATH.
func pathWord(path, home string) string {
	switch {
	case inHome(path):
		return home + Quote(path[1:])
	case strings.HasPrefix(path, "/"):
		return Quote(path)
	}
	return Quote("./" + path)
}

func inHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }
