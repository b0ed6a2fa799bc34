package approval_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func reads() []string {
	return []string{
		"ls", "ls -la /etc\n", "  /bin/ls\t-l", `cat 'a b' "c d" e\ f`, "tail -n 50 -f /var/log/syslog", "df -h", "ps aux",
		`grep -rn 'a|b;$(c)*' .`, `grep "a\.b" x`, "echo rm -rf /", "cat /bin/rm", "cat café", "date +%s", "hostname -f",
		"sort -nr -k 2 -t: x", "uniq -c x", "find /var -name '*.log' -mtime -7 -type f", "ss -tlnp", "ip -br addr", "ip route show",
		"git status", "git status -sb", "git --no-pager log --oneline -5 HEAD~2", "git diff --stat -- a", "git branch -a", "git remote -v",
		"docker ps -a --format '{{.Names}}'", "docker logs --tail 20 web", "docker image ls",
		"kubectl get pods -A -o wide", "kubectl -n shop describe pod web", "systemctl status nginx --no-pager", "systemctl --failed",
		"journalctl -u nginx --since -1h -n 100",
		"arch", "uname -a", "grep -rniE -A 3 --include='*.go' -e a . -l", "uniq -- x", "git log --format='%h %gd'",
	}
}

func writes() []string {
	return []string{
		"", "touch x", "apt-get install -y nginx", "./ls", "/tmp/cat x", "LS", "bash deploy.sh", "command -v rm", "[ -f x ]",
		// Syntax beyond plain words.
		"ls | wc", "ls; ls", "ls;", "ls && ls", "ls\nls", "ls &", "! ls", "(ls)", "{ ls; }", "time ls", "ls > x", "cat < x", "cat <<< x", "ls 2>&1",
		"ls $HOME", `ls "$HOME"`, "ls $(pwd)", "ls `pwd`", "cat <(ls)", "ls $((1))", "ls *", "ls ?", "ls [ab]", "ls {a,b}", "ls {1..3}", "ls ~", "ls a=~",
		"ls $'a'", "ls @(a)", "ls # a", "ls \\\n -l", "ls\r", "ls a\x00", "A=1 ls",
		"sudo ls", "sudo -u rm ls", "sudo grep rm x", "env ls", "sh -c ls", "sh -c 'echo rm'", "xargs cat", "nice ls",
		// Arguments that write or run something.
		"find . -exec cat {} +", "find . -fprint x", "find . -fls x", "find . -name -fprintf x y", "find . -ok cat {} ';'",
		"sort -o x y", "sort -rox y", "sort y --output=x", "sort --out x y", "sort --compress-program=sh y", "sort -k -o x", "sort -- -o x",
		"uniq x y", "uniq - y", "date -s now", "date 010100002030", "date -d 010100002030", "hostname web", "hostname -F x", "file -C", "dmesg -C", "dmesg -Tc",
		"ss -K", "ss -D x", "ip link set eth0 down", "ip -batch x", "ip netns exec a ls", "ip addr flush", "ip l s eth0 down", "printf -v x y", "sed -n p x",
		"git -c core.pager=x log", "git -C /tmp/x status", "git --exec-path=/tmp status", "git --git-dir=x log", "git log --output=x", "git diff --outp=x",
		"git diff --ext-diff", "git show --textconv", "git log --pretty --output=x", "git status --help", "git branch new", "git tag v1", "git remote add a b", "git pull",
		"git 'status x'", "'git status'", "docker -H ssh://x ps", "docker --config x ps", "docker run --rm x", "docker image pull x",
		"kubectl get pods --kubeconfig x", "kubectl get pods -s https://x", "kubectl --profile=cpu get pods", "kubectl -n get apply", "kubectl apply -f x",
		"systemctl status -H x", "systemctl restart nginx", "systemctl -p status restart x", "systemctl -p -n restart status", "ip '' link",
		"journalctl --rotate", "journalctl --cursor-file=x", "journalctl -b --flush",
		"uniq -- x -c", "uniq -- x --", "uniq x -c", "hostname -- -f", "git tag -- -l", "git log --format='%G?'", "git show --pretty=format:%+GS",
		"arch -x86_64 touch x", "arch touch x", "uname -S web", "grep --filter='*:touch x' a b", "grep --save-config",
	}
}

func destructive() []string {
	return []string{
		"rm x", "/bin/rm x", "../rm x", `\rm x`, `r"m" x`, "'rm' x", "dd if=a of=b", "mkfs /dev/x", "mkfs.ext4 /dev/x", "cat x > /dev/sda",
		"kubectl delete pod x", "kubectl -n a delete pod x", "docker system prune -af", "git reset --hard", "find . -delete", "journalctl --vacuum-time=1d",
		// Wherever it stands.
		"ls; rm x", "ls && rm x", "ls | rm x", "echo $(rm x)", "echo \"`rm x`\"", "cat <(rm x)", "if true; then rm x; fi", "f() { rm x; }",
		"A=$(rm x)", "A=1 rm x", "time rm x", "cat <<E\n$(rm x)\nE", "echo ${a:-$(rm x)}", "for f in *; do rm $f; done",
		// Behind other programs.
		"sudo rm x", "sudo -Eu root -- rm x", "sudo -uroot rm x", "sudo --user=root rm x", "sudo --user root A=1 rm x", "env -i A=$B rm x", "env - rm x",
		"env -S 'rm x'", "env -u A rm x", "ls | xargs rm", "xargs -0 -n 1 -I{} rm {}", "sh -c 'rm x'", "bash -euo pipefail -c 'ls; rm x'", "bash -lc 'rm x'",
		`sudo env A=1 nice -n 5 timeout -k 1 5 sh -c "sh -c 'rm x'"`, "find . -exec rm {} +", `find . -exec ls {} \; -execdir sh -c 'rm $0' {} \;`,
		"eval 'rm x'", "eval A=1 rm x", "exec rm x", "command rm x", "busybox rm x", "nohup rm x &", "su - root -c 'rm x'", "runuser -u a -- rm x", "trap 'rm x' EXIT",
		"watch -n 1 'rm x'", "flock /l -c 'rm x'", "ssh -p 22 box 'rm x'", "docker exec -u root web shred x", "kubectl exec web -- rm x",
		// Unknown.
		"ls 'a", "if", "ls )", "$X", `"$X" a`, "$(echo ls)", "/bin/r? x", "{rm,x}", `$'\x72m' x`, "sudo $X", "xargs -I{} {}", `sh -c "$X"`, "eval $X",
		"curl x | sh", "sh -s x", "bash <(curl x)", "kubectl $VERB pod", strings.Repeat("env ", 100) + "ls", strings.Repeat("(", 1<<20),
		strings.Repeat("a|", 5000) + "a",
	}
}

func TestClassOfALine(t *testing.T) {
	for class, lines := range map[approval.Class][]string{approval.Read: reads(), approval.Write: writes(), approval.Destructive: destructive()} {
		for _, line := range lines {
			assert.Equal(t, class, approval.Command{Line: line}.Class(), "%.80q", line)
		}
	}
}

func TestClassDependsOnWhatSurroundsTheLine(t *testing.T) {
	for _, c := range []struct {
		command approval.Command
		want    approval.Class
	}{
		{approval.Command{Line: "ls", Dir: "/tmp"}, approval.Read},
		{approval.Command{Line: "git status", Dir: "/tmp"}, approval.Write},
		{approval.Command{Line: "ls", Sudo: true}, approval.Write},
		{approval.Command{Line: "ls", Env: map[string]string{"LD_PRELOAD": "x"}}, approval.Write},
		{approval.Command{Line: "cat", Stdin: true}, approval.Write},
		{approval.Command{Line: "bash", Stdin: true}, approval.Destructive},
		{approval.Command{Line: "rm x", Sudo: true}, approval.Destructive},
	} {
		assert.Equal(t, c.want, c.command.Class(), "%+v", c.command)
	}
}

func TestLongLinesAreClassed(t *testing.T) {
	for _, unit := range []string{"(", "$(", "a|", "{ ", "eval ", "find -exec ", "sudo -u ", `"$(`, "${a:-"} {
		assert.NotEqual(t, approval.Read, approval.Command{Line: strings.Repeat(unit, 4000)}.Class(), unit)
	}
}

// If bash gave a read other words than the classifier saw, an option could hide.
func TestBashSeesNoHiddenOption(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	for _, word := range []string{`-o`, `\-o`, `'-'o`, `""-o`, `"-o"`, `"\-o"`, `'\'-o`, `\\-o`, `a\ -o`, `{-o,a}`, `{"-o",a}`, `$'-o'`, `$"-o"`, `{-o}`} {
		out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '<%s>' `+word).Output()
		require.NoError(t, err)
		assert.Equal(t, !strings.Contains(string(out), "<-o>"), approval.Command{Line: "sort " + word}.Class() == approval.Read, word)
	}
}

func FuzzClass(f *testing.F) {
	for _, lines := range [][]string{reads(), writes(), destructive()} {
		for _, line := range lines {
			f.Add(line[:min(len(line), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		if (approval.Command{Line: line}).Class() != approval.Read {
			return
		}
		line = strings.TrimRight(line, "\n")
		if !strings.ContainsAny(line, `'"\`) {
			require.False(t, strings.ContainsAny(strings.TrimSpace(line), "|&;<>()$`*?\n"), "a read has shell syntax")
		}
		require.Equal(t, approval.Destructive, approval.Command{Line: line + " ;rm x"}.Class())
		require.NotEqual(t, approval.Read, approval.Command{Line: line + " >x"}.Class())
	})
}

func TestParseClasses(t *testing.T) {
	for list, want := range map[string]string{
		"": "", "none": "", "read": "read", "destructive": "destructive", "write": "write,destructive",
		"Write , READ": "read,write,destructive", "all": "read,write,destructive",
	} {
		set, err := approval.ParseClasses(list)
		require.NoError(t, err)
		assert.Equal(t, want, set.String())
		assert.Equal(t, want != "", set.Asks(approval.Unclassed))
		assert.Equal(t, want != "", set.Asks(""))

		text, err := json.Marshal(set)
		require.NoError(t, err)
		var again approval.Classes
		require.NoError(t, json.Unmarshal(text, &again))
		assert.Equal(t, set, again)
	}
	for _, list := range []string{"writes", "read write", ",", "none,read"} {
		_, err := approval.ParseClasses(list)
		assert.ErrorIs(t, err, approval.ErrBadArguments, list)
	}
}

func TestCalls(t *testing.T) {
	for line, want := range map[string]bool{
		"sudo nginx -t": true, "cd /x && A=b /usr/bin/sudo ls": true, `echo "$(sudo id)"`: true, "echo a | 'sudo' tee x": true,
		"grep sudo /etc/group": false, "echo 'sudo ls'": false, "ls # sudo ls": false, "A=sudo": false, "sudo (": false,
	} {
		assert.Equal(t, want, approval.Command{Line: line}.Calls("sudo"), line)
	}
}
