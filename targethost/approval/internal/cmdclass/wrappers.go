package cmdclass

import (
	"slices"
	"strings"
)

// A wrapper is a program that runs a command from its arguments.
type wrapper struct {
	// valued are its options that take a value.
	valued string
	// scripted are those whose value is a script.
	scripted string
	// inert are those with which it runs nothing.
	inert string
	// operands is how many come before the command.
	operands int
	// joins says that it hands the command to a shell as one string.
	joins bool
}

func wrapperOf(program string) (wrapper, bool) {
	switch program {
	case "sudo", "doas", "pkexec":
		return wrapper{valued: `-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --role --type
			--close-from --chdir --chroot --command-timeout --other-user`}, true
	case "su", "runuser":
		return wrapper{
			valued: "-u -g -G -s -w --user --group --shell", scripted: "-c --command --session-command",
		}, true
	case "env":
		return wrapper{valued: "-a -u -C --argv0 --unset --chdir", scripted: "-S --split-string"}, true
	case "xargs":
		return wrapper{
			valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
		}, true
	case "command":
		return wrapper{inert: "-v -V"}, true
	case "builtin", "nohup", "setsid", "busybox", "toybox", "unshare":
		return wrapper{}, true
	case "exec", "nice", "ionice", "stdbuf", "time", "strace":
		return wrapper{valued: "-a -c -e -i -n -o --adjustment --class --classdata --format --output"}, true
	case "nsenter", "systemd-run":
		return wrapper{valued: "-t --target --unit --property"}, true
	case "timeout":
		return wrapper{valued: "-k -s --kill-after --signal", operands: 1}, true
	case "chroot", "taskset", "chrt":
		return wrapper{operands: 1}, true
	case "flock":
		return wrapper{valued: "-w -E --timeout --conflict-exit-code", scripted: "-c --command", operands: 1}, true
	case "docker exec", "podman exec":
		return wrapper{valued: "-e -u -w --env --user --workdir", operands: 1}, true
	case "watch":
		return wrapper{valued: "-n --interval", joins: true}, true
	case "eval", "parallel":
		return wrapper{valued: "-j", joins: true}, true
	case "ssh":
		return wrapper{valued: "-b -c -i -l -o -p -D -F -J -L -R", operands: 1, joins: true}, true
	}
	return wrapper{}, false
}

// innerDestroys judges the commands that program would run for these arguments.
func innerDestroys(program string, args []word, depth int) bool {
	switch program {
	case "sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "csh", "tcsh", "source", ".":
		return shellDestroys(args, depth)
	case "trap":
		return len(args) > 0 && scriptDestroys(args[:1], depth)
	case "find":
		return findDestroys(args, depth)
	case "docker", "podman":
		return len(args) > 0 &&
			(args[0].computed || args[0].text == "exec" && innerDestroys(program+" exec", args[1:], depth))
	case "kubectl", "oc":
		_, command := cut(args, "--")
		return len(args) > 0 && args[0].computed || commandDestroys(command, depth)
	case "su":
		// Its options may follow the user's name, and without -c it is a shell.
		w, _ := wrapperOf(program)
		w.operands = len(args)
		script, _ := w.command(args)
		return script == nil || scriptDestroys(script, depth)
	}
	w, ok := wrapperOf(program)
	if !ok {
		return false
	}
	command, isScript := w.command(args)
	if isScript {
		return scriptDestroys(command, depth)
	}
	return commandDestroys(command, depth)
}

// command returns the words that w runs, and whether a shell parses them first.
func (w wrapper) command(args []word) (command []word, isScript bool) {
	for len(args) > 0 {
		arg := args[0]
		switch {
		case listed(w.inert, arg.text):
			return nil, false
		case strings.HasPrefix(arg.text, "-"):
			name, value, attached := w.option(arg.text)
			if listed(w.scripted, name) {
				return append([]word{{text: value, computed: arg.computed}}, args[1:]...), true
			}
			if name != "" && !attached && len(args) > 1 {
				args = args[1:]
			}
		case w.operands > 0:
			w.operands--
		case w.joins || !strings.Contains(arg.text, "="):
			return args, w.joins
		}
		args = args[1:]
	}
	return nil, false
}

// option returns the option in arg that takes a value, if there is one.
func (w wrapper) option(arg string) (name, value string, attached bool) {
	takesValue := func(name string) bool { return listed(w.valued, name) || listed(w.scripted, name) }
	if name, value, attached = strings.Cut(arg, "="); strings.HasPrefix(arg, "--") && takesValue(name) {
		return name, value, attached
	}
	for i := 1; i < len(arg) && arg[i] != '-'; i++ {
		if name = "-" + arg[i:i+1]; takesValue(name) {
			return name, arg[i+1:], i+1 < len(arg)
		}
	}
	return "", "", false
}

// shellDestroys judges a shell's arguments. A script in a file is a program like
// any other, but one that comes from its input is as unknown as a computed name.
func shellDestroys(args []word, depth int) bool {
	var fromArgument, fromInput bool
	for ; len(args) > 0; args = args[1:] {
		switch text := args[0].text; {
		case args[0].computed:
			return true
		case text == "--version" || text == "--help":
			return false
		case strings.HasPrefix(text, "--"):
		case strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+"):
			fromArgument = fromArgument || strings.Contains(text, "c")
			fromInput = fromInput || strings.Contains(text, "s")
			if strings.ContainsAny(text, "oO") && len(args) > 1 {
				args = args[1:]
			}
		case fromArgument:
			return scriptDestroys(args[:1], depth)
		default:
			return fromInput || strings.HasPrefix(text, "/dev/")
		}
	}
	return true
}

func findDestroys(args []word, depth int) bool {
	for len(args) > 0 {
		var command []word
		_, args = cut(args, "-exec -execdir -ok -okdir")
		if command, args = cut(args, "; +"); commandDestroys(command, depth) {
			return true
		}
	}
	return false
}

// cut splits words around the first that is one of the separators.
func cut(words []word, separators string) (before, after []word) {
	i := slices.IndexFunc(words, func(w word) bool { return listed(separators, w.text) })
	if i < 0 {
		return words, nil
	}
	return words[:i], words[i+1:]
}
