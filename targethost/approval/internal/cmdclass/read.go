package cmdclass

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Reads reports whether the line is one plain command that is known to only
// read, with arguments that are known to keep it so. elsewhere says that the
// caller chose the folder that it runs in.
func (l Line) Reads(elsewhere bool) bool {
	words, ok := l.plainWords()
	if !ok {
		return false
	}
	dir, name := path.Split(words[0])
	if dir != "" && !listed("/bin/ /sbin/ /usr/bin/ /usr/sbin/", dir) || strings.Contains(name, " ") {
		return false
	}
	// git runs programs that are named in the configuration of the folder it is in.
	if elsewhere && name == "git" {
		return false
	}
	return reads(name, words[1:])
}

// A usage says which arguments keep a command to reading.
type usage struct {
	// anything says that no argument can make it write or run something.
	anything bool
	// options are the only ones allowed, spelled in full: programs accept
	// abbreviations, so a list of forbidden ones could never be whole. A final =
	// marks one that takes a value; "-#" allows a count such as -5.
	options string
	// wordOptions says that -ab is one option, not -a and -b.
	wordOptions bool
	// operands is how many there may be.
	operands int
	// operandPrefix is what each of them must start with.
	operandPrefix string
	// forbidden is a pattern that no argument may match. Empty means none.
	forbidden string
	// subcommands says that the first operand names a usage of its own.
	subcommands bool
}

func reads(command string, args []string) bool {
	u, known := usageOf(command)
	if !known || u.anything {
		return known
	}
	if u.forbidden != "" && slices.ContainsFunc(args, regexp.MustCompile(u.forbidden).MatchString) {
		return false
	}
	return u.accepts(command, args)
}

func (u usage) accepts(command string, args []string) bool {
	// Programs differ on whether "--" or an operand ends the options. After either,
	// a word that starts with a dash must pass both as an option and as an operand.
	ended := false
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if !isOption(arg) && u.subcommands {
			return !ended && arg != "" && !strings.Contains(arg, " ") && reads(command+" "+arg, args)
		}
		if ended || !isOption(arg) {
			if u.operands == 0 || !strings.HasPrefix(arg, u.operandPrefix) {
				return false
			}
			u.operands--
		}
		if arg == "--" || !isOption(arg) {
			ended = true
			continue
		}
		allowed, wantsValue := u.allows(arg)
		if !allowed {
			return false
		}
		if wantsValue && len(args) > 0 {
			// Programs differ on whether this is the value or the next option.
			if isOption(args[0]) && !isOffset(args[0]) {
				return false
			}
			args = args[1:]
		}
	}
	return true
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// isOffset reports whether an argument that starts with a dash is a negative
// amount, as in "find -mtime -7" or "journalctl --since -1h".
func isOffset(arg string) bool { return '0' <= arg[1] && arg[1] <= '9' }

// allows reports whether arg holds only u's options, and whether the last of
// them takes the next argument as its value.
func (u usage) allows(arg string) (allowed, wantsValue bool) {
	if strings.Trim(arg[1:], "0123456789") == "" && listed(u.options, "-#") {
		return true, false
	}
	if u.wordOptions || strings.HasPrefix(arg, "--") {
		name, _, attached := strings.Cut(arg, "=")
		valued := listed(u.options, name+"=")
		return valued || listed(u.options, name), valued && !attached
	}
	for i := 1; i < len(arg); i++ {
		name := "-" + arg[i:i+1]
		if listed(u.options, name+"=") {
			return true, i == len(arg)-1
		}
		if !listed(u.options, name) {
			return false, false
		}
	}
	return true, false
}
