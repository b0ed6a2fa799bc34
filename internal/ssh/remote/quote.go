package remote

import "strings"

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string { return "'" + insideQuotes(text) + "'" }

func insideQuotes(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// Portable returns an exec line that has sh run script, and that bash, zsh,
// ash, fish and csh all read alike. The script finds its own text in $_hl.
func Portable(script string) string {
	return `exec sh -c '_hl=$(printf "$1");eval "$_hl"' sh '` + printfFormat(script) + `'`
}

// In a bash that its start-up files have left as it was, but for variables, this
// turns exec into a function that only decodes a script. It stands in single quotes
// for every login shell, so it holds none of the bytes that printfFormat escapes.
const keepBash = `
	case ${#IFS},$#,$-,$SHELLOPTS,${BASHOPTS-} in
		*glob:*) ;;
		*globstar*) ;;
		*alias*) ;;
		*nocase*) ;;
		*xpg_echo*) ;;
		3,0,hBc,braceexpand:hashall:interactive-comments,*) if compgen -A function; then :; else
			trap - DEBUG ERR EXIT
			exec() { unset -f exec; printf -v _hl "$5"; }
		fi ;;
	esac`

// inPlace is [Portable], except that a bash login shell runs the script itself,
// which saves starting two more shells. Any other is gone before the last eval.
func inPlace(script string) string {
	return `test "$0" = bash && eval '` + oneLine(keepBash) + `'; ` + Portable(script) + `; eval "$_hl"`
}

// printfFormat writes as octal escapes the bytes that printf or some login shell
// treats specially between single quotes, and those that a command line with no
// such quotes, as on Windows, would act on.
func printfFormat(text string) string {
	format := make([]byte, 0, len(text)+len(text)/2)
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`'\!%&|<>`, b) >= 0 {
			format = append(format, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		} else {
			format = append(format, b)
		}
	}
	return string(format)
}

// pathWord returns a shell word for a folder. It gives ~ the value of home, and
// keeps a relative name from being taken for an option or looked up in CDPATH.
func pathWord(path, home string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return home + Quote(path[1:])
	case strings.HasPrefix(path, "/"):
		return Quote(path)
	}
	return Quote("./" + path)
}
