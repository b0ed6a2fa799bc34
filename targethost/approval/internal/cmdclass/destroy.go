package cmdclass

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxDepth is how many programs deep a command is followed. Past it, the command
// counts as unknown.
const maxDepth = 16

// destroyers are the programs whose job is to delete, overwrite or stop.
const destroyers = `rm rmdir unlink shred srm truncate dd mkfs mke2fs mkswap wipefs blkdiscard
	fdisk sfdisk cfdisk gdisk sgdisk parted lvremove lvreduce vgremove pvremove
	userdel deluser groupdel delgroup dropdb dropuser kill killall pkill reboot shutdown poweroff halt`

// destroyingArguments returns the arguments that make a program destroy.
func destroyingArguments(program string) string {
	switch program {
	case "kubectl", "oc":
		return "delete drain --prune"
	case "docker", "podman", "nerdctl", "docker-compose":
		return "rm rmi remove prune kill down"
	case "git":
		return "clean rm --hard --force --force-with-lease -f -D --delete drop"
	case "helm":
		return "uninstall delete del un"
	case "terraform", "tofu", "zfs", "zpool":
		return "destroy -destroy rollback"
	case "systemctl":
		return "reboot poweroff halt kexec kill"
	case "apt", "apt-get", "dnf", "yum", "zypper", "apk", "snap":
		return "remove purge autoremove autopurge erase del"
	case "dpkg":
		return "-r -P --remove --purge"
	case "rsync":
		return "--del --delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded --remove-source-files"
	case "iptables", "ip6tables", "nft":
		return "-F --flush flush"
	case "cryptsetup":
		return "luksFormat luksErase erase"
	case "redis-cli":
		return "flushall flushdb FLUSHALL FLUSHDB"
	case "journalctl":
		return "--vacuum-size --vacuum-time --vacuum-files"
	case "crontab":
		return "-r"
	case "find":
		return "-delete"
	}
	return ""
}

// Destroys reports whether any command of the line is known to destroy, or
// cannot be known at all. False is no promise: any program can destroy.
func (l Line) Destroys() bool { return l.destroys(0) }

func (l Line) destroys(depth int) bool {
	if l.file == nil {
		return true
	}
	found := false
	syntax.Walk(l.file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			found = found || commandDestroys(wordsOf(node), depth)
		case *syntax.Redirect:
			found = found || overwritesDisk(node)
		}
		return !found
	})
	return found
}

func overwritesDisk(redirect *syntax.Redirect) bool {
	if !strings.Contains(redirect.Op.String(), ">") {
		return false
	}
	device, ok := strings.CutPrefix(path.Clean(wordOf(redirect.Word).text), "/dev/")
	return ok &&
		slices.ContainsFunc(strings.Fields("sd vd xvd hd nvme mmcblk md dm- mapper/ disk/"), func(kind string) bool {
			return strings.HasPrefix(device, kind)
		})
}

func commandDestroys(words []word, depth int) bool {
	if len(words) == 0 {
		return false
	}
	// find and xargs put a name of their own in place of {}.
	if words[0].computed || strings.Contains(words[0].text, "{}") || depth > maxDepth {
		return true
	}
	program, args := path.Base(words[0].text), words[1:]
	if listed(destroyers, program) || strings.HasPrefix(program, "mkfs.") {
		return true
	}
	if list := destroyingArguments(program); list != "" && slices.ContainsFunc(args, func(arg word) bool {
		name, _, _ := strings.Cut(arg.text, "=")
		return listed(list, name)
	}) {
		return true
	}
	return innerDestroys(program, args, depth+1)
}

// scriptDestroys judges words that a shell will join and parse again.
func scriptDestroys(words []word, depth int) bool {
	texts := make([]string, len(words))
	for i, w := range words {
		if w.computed {
			return true
		}
		texts[i] = w.text
	}
	return Parse(strings.Join(texts, " ")).destroys(depth)
}
