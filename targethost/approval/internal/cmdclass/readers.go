package cmdclass

import (
	"math"
	"strings"
)

const many = math.MaxInt

// harmless are the programs that no argument makes write or run anything.
const harmless = `basename cat cksum cmp comm cut df dirname du echo free groups
	head hexdump id ls lsblk lscpu lsmod md5sum nl nproc od pgrep printenv ps pwd readlink realpath
	sha1sum sha256sum sha512sum stat tail true uptime w wc which who whoami`

// usageOf returns the usage of a program, or of "program subcommand".
func usageOf(command string) (usage, bool) {
	program, subcommand, _ := strings.Cut(command, " ")
	var u usage
	switch program {
	case "git":
		u = gitUsage(subcommand)
	case "docker", "podman":
		u = dockerUsage(subcommand)
	case "kubectl":
		u = kubectlUsage(subcommand)
	case "systemctl":
		u = systemctlUsage(subcommand)
	case "ip":
		u = ipUsage(subcommand)
	default:
		u = programUsage(program)
	}
	return u, u != usage{}
}

func programUsage(program string) usage {
	switch program {
	case "arch": // on macOS it runs its operands
		return usage{options: "--version"}
	case "uname": // on Solaris and AIX, -S renames the machine
		return usage{options: `-a -i -m -n -o -p -r -s -v --all --kernel-name --kernel-release --kernel-version
			--machine --nodename --operating-system`}
	case "grep", "egrep", "fgrep": // where ugrep is installed under these names, it can run a filter
		return usage{operands: many, options: `-# -E -F -G -P -H -I -L -R -a -b -c -h -i -l -n -o -q -r -s -v -w -x -z -Z
			-A= -B= -C= -e= -f= -m= --after-context= --before-context= --binary-files= --color --context= --count --exclude=
			--exclude-dir= --extended-regexp --files-with-matches --files-without-match --fixed-strings --ignore-case
			--include= --invert-match --line-buffered --line-number --max-count= --no-filename --no-messages --only-matching
			--perl-regexp --quiet --recursive --regexp= --text --with-filename --word-regexp`}
	case "date":
		return usage{
			operands: 1, operandPrefix: "+", options: "-u -R -I -r= --utc --iso-8601 --rfc-3339= --rfc-email --date=",
		}
	case "hostname":
		return usage{options: "-f -s -d -i -I --fqdn --short --domain --ip-address --all-ip-addresses"}
	case "sort":
		return usage{operands: many, options: "-b -d -f -g -h -n -r -s -u -V -z -k= -t= --reverse --numeric-sort --human-numeric-sort --unique --key="}
	case "uniq": // a second operand is written to
		return usage{operands: 1, options: "-c -d -i -u --count --repeated --unique --ignore-case"}
	case "diff":
		return usage{operands: many, options: "-a -b -B -c -i -N -q -r -s -u -w -y -U= --brief --recursive --unified"}
	case "file":
		return usage{operands: many, options: "-b -i -L --brief --mime --mime-type --dereference"}
	case "dmesg":
		return usage{options: "-T -t -k -x -l= --ctime --notime --kernel --decode --level="}
	case "ss", "netstat":
		return usage{operands: many, options: "-4 -6 -a -e -i -l -m -n -o -p -r -s -t -u -x -H --all --listening --numeric --tcp --udp"}
	case "journalctl":
		return usage{operands: many, options: `-# -a -b -e -f -k -l -q -r -x -g= -n= -o= -p= -t= -u= -S= -U= --all --boot
			--catalog --disk-usage --dmesg --follow --grep= --identifier= --lines= --list-boots --no-hostname --no-pager
			--output= --priority= --quiet --reverse --since= --system --unit= --until= --user --utc`}
	case "find":
		return usage{operands: many, wordOptions: true, options: `-H -L -P -a -and -o -or -not -depth -xdev -mount -prune
			-quit -empty -readable -writable -executable -nouser -nogroup -print -print0 -ls -printf= -maxdepth= -mindepth=
			-name= -iname= -path= -ipath= -regex= -iregex= -type= -size= -perm= -user= -group= -uid= -gid= -links=
			-newer= -newermt= -mtime= -mmin= -ctime= -cmin= -atime= -amin=`}
	}
	return usage{anything: listed(harmless, program)}
}

func gitUsage(subcommand string) usage {
	switch subcommand {
	case "":
		return usage{subcommands: true, options: "-P --no-pager --no-optional-locks --version"}
	case "status":
		return usage{
			operands: many, options: "-s -b -z -u= --short --branch --porcelain --long --ignored --untracked-files",
		}
	case "log", "show", "diff": // %G in a format runs gpg
		return usage{operands: many, forbidden: `%[-+ ]?G`, options: `-# -p -s -w -n= -U= --all --author= --abbrev-commit --cached --color --date=
			--decorate --first-parent --follow --format --graph --grep= --max-count= --merges --name-only --name-status
			--no-color --no-ext-diff --no-merges --no-patch --numstat --oneline --patch --pretty --reverse --shortstat
			--since= --staged --stat --unified --until=`}
	case "rev-parse":
		return usage{
			operands: many, options: "--abbrev-ref --short --verify --show-toplevel --git-dir --is-inside-work-tree",
		}
	case "ls-files":
		return usage{
			operands: many, options: "-c -d -m -o -s -z --cached --deleted --modified --others --exclude-standard",
		}
	case "branch": // an operand would be created
		return usage{options: "-a -r -v --all --remotes --verbose --list --show-current"}
	case "tag":
		return usage{options: "-l --list"}
	case "remote":
		return usage{options: "-v --verbose"}
	}
	return usage{}
}

func dockerUsage(subcommand string) usage {
	switch subcommand {
	case "", "container", "image", "volume", "network", "system":
		return usage{subcommands: true, options: "--version"}
	case "ps", "images", "container ls", "image ls", "volume ls", "network ls", "info", "version", "stats", "system df":
		return usage{operands: many, options: "-a -q -s -f= --all --quiet --size --filter= --format= --no-trunc --no-stream --digests"}
	case "inspect", "container inspect", "image inspect", "volume inspect", "network inspect":
		return usage{operands: many, options: "-s -f= --size --format= --type="}
	case "logs", "container logs":
		return usage{operands: many, options: "-f -t -n= --follow --timestamps --details --tail= --since= --until="}
	}
	return usage{}
}

// Options that choose another configuration, server or identity are left out:
// a configuration can name a program to run, and a server is sent the token.
func kubectlUsage(subcommand string) usage {
	const scope = "-n= --namespace= "
	switch subcommand {
	case "":
		return usage{subcommands: true, options: scope}
	case "get", "describe", "top", "events", "explain", "version", "api-resources":
		return usage{operands: many, options: scope + `-A -w -l= -o= --all-namespaces --watch --selector= --output=
			--field-selector= --sort-by= --no-headers --show-labels --client`}
	case "logs":
		return usage{operands: many, options: scope + `-f -p -c= -l= --follow --previous --container= --selector=
			--all-containers --tail= --since= --timestamps`}
	}
	return usage{}
}

func systemctlUsage(subcommand string) usage {
	const options = `-a -l -q -n= -p= -t= --all --full --quiet --lines= --property= --type= --state= --failed
		--no-pager --no-legend --plain --value --user --version`
	switch subcommand {
	case "":
		return usage{subcommands: true, options: options}
	case "status", "show", "cat", "is-active", "is-enabled", "is-failed", "is-system-running",
		"list-units", "list-unit-files", "list-timers", "list-sockets", "list-dependencies":
		return usage{operands: many, options: options}
	}
	return usage{}
}

func ipUsage(subcommand string) usage {
	object, verb, _ := strings.Cut(subcommand, " ")
	switch {
	case subcommand == "":
		return usage{subcommands: true, wordOptions: true, options: "-4 -6 -br -brief -d -details -j -json -o -oneline -s -stats"}
	case !listed("a addr address link r route neigh rule", object):
		return usage{}
	case verb == "":
		return usage{subcommands: true}
	case verb == "show" || verb == "list":
		return usage{operands: many}
	}
	return usage{}
}
