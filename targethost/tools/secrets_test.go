package tools_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	dbPassword = "k3Jx9@pLm2-Zr7"
	dotEnv     = "DEBUG=true\r\nDB_PASSWORD=" + dbPassword + "\r\nURL=postgres://shop:k3Jx9%40pLm2-Zr7@db/shop\r\nPIN_PASSWORD=tiger\r\n"
)

func maskFound(c *tools.Config) { c.MaskFound = true }

func (r *testRun) plantOn(host, name, content string) {
	r.tb.Helper()
	require.NoError(r.tb, os.WriteFile(filepath.Join(r.servers[host].Dir(), name), []byte(content), 0o600))
}

func (r *testRun) contentOn(host, name string) string {
	r.tb.Helper()
	data, err := os.ReadFile(filepath.Join(r.servers[host].Dir(), name))
	require.NoError(r.tb, err)
	return string(data)
}

func (r *testRun) stdoutOf(args object) string {
	r.tb.Helper()
	return r.call("host_run", args)["stdout"].(string)
}

// findIn has the run read a .env file on a host, and returns what the agent sees
// and the database password's placeholder.
func (r *testRun) findIn(host string) (seen, placeholder string) {
	r.tb.Helper()
	r.plantOn(host, ".env", dotEnv)
	seen = r.call("host_read", object{"host": host, "path": ".env"})["content"].(string)
	require.Len(r.tb, mask.FoundPlaceholders(seen), 3, seen)
	return seen, mask.FoundPlaceholders(seen)[0]
}

func withSudoPassword(password string) func(*targethost.Config) {
	return func(c *targethost.Config) {
		signIn, _ := c.SignIn.Load(context.Background()) // it is in memory
		signIn.SudoPassword = mask.NewSecret("", password)
		c.SignIn = signIn
	}
}

func TestASignInsPlaceholderIsRefusedInEveryField(t *testing.T) {
	t.Parallel()
	type nested struct {
		Labels map[string][]string `json:"labels"`
	}
	own := tools.New(tools.Spec[nested]{Name: "own"}, func(context.Context, *tools.Call, nested) (string, error) {
		return "", nil
	})
	r := newRun(t, setup{config: func(c *tools.Config) { c.Tools = append(tools.All(), own) }})
	const placeholder = "[masked:server.password]"
	r.plantOn("server", "conf", r.password)
	for _, call := range []struct {
		tool string
		args object
	}{
		{"host_run", object{"command": "cat >conf <<'E'\n" + placeholder + "\nE"}},
		{"host_run", object{"command": "cat >conf", "stdin": placeholder}},
		{"host_run", object{"command": "cat >conf", "stdin_base64": []byte(placeholder)}},
		{"host_run", object{"command": "echo $P >conf", "env": object{"P": placeholder}}},
		{"host_run", object{"command": "true", "cwd": placeholder}},
		{"host_run", object{"command": "cat >conf", "stdin": placeholder, "background": true}},
		{"host_write", object{"path": placeholder + "/f", "content": "x"}},
		{"host_edit", object{"path": placeholder, "old": "a", "new": "b"}},
		{"host_move", object{"path": "conf", "to": placeholder}},
		{"own", object{"labels": object{"a": []string{placeholder}}}},
		{"own", object{"labels": object{placeholder: []string{}}}},
	} {
		r.fails("masked_content", call.tool, call.args)
	}
	assert.NoDirExists(t, filepath.Join(r.server.Dir(), placeholder))
	assert.Equal(t, r.password, r.contentOn("server", "conf"))
	assert.Equal(t, "[masked:other]", r.stdoutOf(object{"command": "cat", "stdin": "[masked:other]", "intent": placeholder}))
}

func TestPiecesAreMaskedInOutputAndNotInFiles(t *testing.T) {
	t.Parallel()
	const password = "Vb4Nw8sQe1Yh6Uc0"
	r := newRun(t, setup{link: withSudoPassword(password)})
	r.plantOn("server", "f", "pw="+password+"\n")
	for command, want := range map[string]string{
		"cut -c1-18 f": "pw=§\n", "head -c 18 f": "pw=§", "tail -c 16 f": "§\n", "fold -w 11 f": "pw=§\n", "cat f": "pw=§\n",
	} {
		assert.Equal(t, strings.Replace(want, "§", "[masked:server.sudo_password]", 1), r.stdoutOf(object{"command": command}), command)
	}
	alike := "name=" + password[:9] + " and more\n"
	r.plantOn("server", "f", alike)
	assert.Equal(t, alike, r.call("host_read", object{"path": "f"})["content"])
	assert.Nil(t, r.call("host_get", object{"remote": "f", "local": "f"})["masked"])
}

func TestAWeakPasswordIsMaskedOnlyAsAValue(t *testing.T) {
	t.Parallel()
	for _, weak := range []string{"tester", "raspberry", "pi314"} { // the first is the account
		var warnings []string
		r := newRun(t, setup{link: withSudoPassword(weak), config: func(c *tools.Config) {
			c.Warn = func(message string) { warnings = append(warnings, message) }
		}})
		ordinary := fmt.Sprintf("/home/%s archive.%[1]s.com %[1]x\n", weak)
		r.plantOn("server", "f", ordinary+"DB_PASSWORD="+weak+"\nuser:"+weak+"@host\n")
		const placeholder = "[masked:server.sudo_password]"
		assert.Equal(t, ordinary+"DB_PASSWORD="+placeholder+"\nuser:"+placeholder+"@host\n", r.stdoutOf(object{"command": "cat f"}))

		r.call("host_run", object{"command": "mkdir " + weak + "; echo " + weak + " >" + weak + "/f; tar cf t.tar " + weak})
		r.call("host_get", object{"remote": "t.tar", "local": "t.tar"})
		require.Len(t, warnings, 1)
		assert.NotContains(t, warnings[0], weak)
		assert.NotContains(t, fmt.Sprint(r.call("host_list", nil)), "weak")
	}
}

func TestWithoutMaskFoundOnlyReceiptsAreMasked(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	r.plantOn("server", ".env", dotEnv)
	assert.Equal(t, dotEnv, r.stdoutOf(object{"command": "cat .env"}))
	assert.Equal(t, dotEnv, r.call("host_read", object{"path": ".env"})["content"])
	shell := r.call("host_shell_open", nil)["shell"]
	assert.Contains(t, r.call("host_shell_send", object{"shell": shell, "text": "cat .env\n", "wait_for": "tiger"})["output"], dbPassword)
	r.call("host_shell_close", object{"shell": shell})

	require.NoError(t, r.Close())
	r.leavesNo("k3Jx9")
	transcript, err := os.ReadFile(filepath.Join(r.dir, "receipts", "host-server-shell-1.log"))
	require.NoError(t, err)
	assert.Contains(t, string(transcript), "DB_PASSWORD=[masked:password.")
}

func TestAnAgentWorksWithAFoundSecret(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	seen, placeholder := r.findIn("server")
	assert.NotContains(t, seen, "k3Jx9")
	assert.NotContains(t, seen, "tiger")
	assert.Equal(t, seen, r.stdoutOf(object{"command": "cat .env"}))

	assert.Equal(t, "3 placeholders filled in.", r.call("host_write", object{"path": "written", "content": seen})["note"])
	r.call("host_run", object{"command": "cat >piped", "stdin": seen})
	r.call("host_get", object{"remote": ".env", "local": "env"})
	assert.Equal(t, "3 placeholders filled in.", r.call("host_put", object{"local": "env", "remote": "put"})["note"])
	for _, name := range []string{"written", "piped", "put"} {
		assert.Equal(t, dotEnv, r.contentOn("server", name), name)
	}
	assert.Equal(t, "<"+placeholder+">", r.stdoutOf(object{"command": `printf '<%s>' "$P" | tee env`, "env": object{"P": placeholder}}))
	assert.Equal(t, "<"+dbPassword+">", r.contentOn("server", "env"))

	r.call("host_edit", object{
		"path": ".env", "old": "true\nDB_PASSWORD=" + placeholder, "new": "false\nDB_PASSWORD=" + placeholder + "\nCOPY=" + placeholder,
	})
	assert.Equal(t, strings.NewReplacer("true", "false", "\r\nURL", "\r\nCOPY="+dbPassword+"\r\nURL").Replace(dotEnv), r.contentOn("server", ".env"))
	r.leavesNo("k3Jx9")
}

func TestTheAgentIsToldOnceHowToUseAFoundSecret(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	r.plantOn("server", ".env", dotEnv)
	assert.Nil(t, r.call("host_run", object{"command": "echo hi"})["note"])
	assert.Contains(t, r.call("host_read", object{"path": ".env"})["note"], "gets the real value")
	assert.Nil(t, r.call("host_read", object{"path": ".env"})["note"])
}

func TestWhereAFoundSecretCannotGo(t *testing.T) {
	t.Parallel()
	_, earlier := newRun(t, setup{config: maskFound}).findIn("server")
	r := newRun(t, setup{hosts: []string{"web", "db"}, link: withSudoPassword("raspberry"), config: maskFound})
	_, placeholder := r.findIn("web")

	r.fails("secret_leak", "host_write", object{"host": "db", "path": "f", "content": placeholder})
	r.fails("secret_leak", "host_run", object{"host": "db", "command": "cat", "stdin": placeholder})
	r.fails("masked_content", "host_run", object{"host": "web", "command": "echo " + placeholder})
	r.fails("masked_content", "host_write", object{"host": "web", "path": "f", "content": earlier})
	r.fails("masked_content", "host_edit", object{"host": "web", "path": ".env", "old": "true", "new": earlier})
	newRun(t, setup{}).fails("masked_content", "host_write", object{"path": "f", "content": earlier})
	require.NoError(t, os.WriteFile(filepath.Join(r.Scratch(), "f"), []byte(earlier), 0o600))
	r.fails("masked_content", "host_put", object{"host": "web", "local": "f", "remote": "f"})
	assert.NoFileExists(t, filepath.Join(r.servers["web"].Dir(), "f"))

	for _, holder := range []string{"x" + r.password, r.password[:len(r.password)-2], base64.StdEncoding.EncodeToString([]byte("pi:raspberry"))} {
		r.plantOn("web", "f", "a=1\nAPI_TOKEN="+holder+"\n")
		seen := r.call("host_read", object{"host": "web", "path": "f"})["content"].(string)
		require.NotContains(t, seen, holder)
		r.fails("masked_content", "host_write", object{"host": "web", "path": "g", "content": seen})
		r.call("host_edit", object{"host": "web", "path": "f", "old": seen, "new": "b" + seen[1:]})
		assert.Equal(t, "b=1\nAPI_TOKEN="+holder+"\n", r.contentOn("web", "f"))
	}
}

func TestAnAgentHidesNothingAsAFoundSecret(t *testing.T) {
	t.Parallel()
	var asked []approval.Request
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.MaskFound = true
		c.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = append(asked, request)
				return approval.Decision{Allowed: true}, nil
			})}
	}})
	own := "PASSWORD=my-own-42\n"
	assert.Equal(t, own, r.stdoutOf(object{"command": "cat", "stdin": own}))
	assert.Contains(t, r.stdoutOf(object{"command": "tail -n 1", "stdin": strings.Repeat("\n", 100_000) + own}), own)

	// The agent has the name of its script found, and then runs the script.
	assert.NotContains(t, r.stdoutOf(object{"command": "printf 'PASSWORD=%s%s' deploy- 42.sh"}), "deploy-42.sh")
	_, placeholder := r.findIn("server")
	const command = "PASSWORD=in-the-line-7 sh deploy-42.sh"
	r.call("host_run", object{"command": command, "env": object{"P": placeholder}})
	last, log := asked[len(asked)-1], r.log("server")
	assert.Contains(t, last.Call, command)
	assert.Equal(t, command, log[len(log)-1].Command)
	assert.Equal(t, placeholder+" in host_read .env", last.Found)
	assert.Contains(t, last.String(), last.Found)

	r.call("host_get", object{"remote": ".env", "local": "env"})
	r.call("host_put", object{"local": "env", "remote": "copy"})
	assert.Contains(t, asked[len(asked)-1].Found, last.Found)
	assert.Equal(t, dotEnv, r.contentOn("server", "copy"))
}

func TestFoundSecretsInAShell(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	_, placeholder := r.findIn("server")
	shell := r.call("host_shell_open", nil)["shell"]
	output := r.call("host_shell_send", object{"shell": shell, "text": "TOKEN=my-own-42; cat .env\n", "wait_for": "PIN_PASSWORD=.*\n"})["output"]
	assert.Contains(t, output, "DB_PASSWORD="+placeholder)
	assert.Contains(t, output, "TOKEN=my-own-42")
	r.fails("masked_content", "host_shell_send", object{"shell": shell, "text": placeholder})
}

func TestAPageInTheMiddleOfAFoundKey(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	line := strings.Repeat("k3Jx9QpL", 8) + "\n"
	r.plantOn("server", "key", "-----BEGIN PRIVATE KEY-----\n"+strings.Repeat(line, 150)+"-----END PRIVATE KEY-----\n")
	for _, args := range []object{{"offset": 5000, "limit": 500}, {"offset": 9500}} {
		args["path"] = "key"
		assert.NotContains(t, r.call("host_read", args)["content"], "k3Jx")
	}
}

func TestTheEdgeOfAPageFindsNoPartOfASecret(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	masker, err := r.Masker(t.Context())
	require.NoError(t, err)
	margin := masker.WithFinder(mask.NewFinder(), mask.Source{}).Reach()
	r.plantOn("server", "f", strings.Repeat("\n", margin)+"DB_PASSWORD="+dbPassword+"\n")
	for limit := range 20 {
		r.call("host_read", object{"path": "f", "limit": limit + 1})
	}
	r.plantOn("server", "guess", dbPassword[:9])
	assert.Equal(t, dbPassword[:9], r.call("host_read", object{"path": "guess"})["content"])
}

func TestAKeyWithLineNumbersInItIsNotWritten(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("k3Jx9QpL", 8)+"\n", 3) + "-----END PRIVATE KEY-----\n"
	r.plantOn("server", "key", key)
	numbered := r.stdoutOf(object{"command": "grep -n . key | tee numbered"})
	r.fails("masked_content", "host_write", object{"path": "key", "content": numbered})
	placeholder := mask.FoundPlaceholders(numbered)[0]
	r.fails("masked_content", "host_edit", object{"path": "key", "old": "-----END", "new": placeholder})
	r.call("host_edit", object{"path": "numbered", "old": "2:" + placeholder, "new": "two:" + placeholder})
	r.call("host_write", object{"path": "copy", "content": r.call("host_read", object{"path": "key"})["content"]})
	assert.Equal(t, key, r.contentOn("server", "copy"))
}

func TestAProgramsStringsAreNotTakenForSecrets(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: maskFound})
	r.findIn("server")
	elf := func(kind byte, text string) string {
		return "\x7fELF\x02\x01" + strings.Repeat("\x00", 10) + string(kind) + "\x00" + text + "\x00"
	}
	const program, core, sample = 3, 4, "PASSWORD=sample-1234"
	r.plantOn("server", "app", elf(program, sample))
	r.call("host_run", object{"command": "gzip <app >app.gz"})
	for _, name := range []string{"app", "app.gz"} {
		r.call("host_get", object{"remote": name, "local": name})
		assert.Equal(t, r.contentOn("server", name), contentOf(t, r.Scratch(), name))
	}
	for _, content := range []string{elf(program, r.password), elf(program, dbPassword), elf(core, sample)} {
		r.plantOn("server", "other", content)
		r.fails("masked_content", "host_get", object{"remote": "other", "local": "other"})
	}
}

func TestExcludeConfirmsNoCharacterOfASecretInAName(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.Scratch(), "d/f", "")
	plant(t, r.server.Dir(), "d/"+r.password+".log", "")
	deleted := func(pattern string) any {
		args := object{"local": "d", "remote": "d", "delete": true, "dry_run": true, "exclude": []string{pattern}}
		return r.call("host_put", args)["deleted"]
	}
	assert.Equal(t, []any{maskedPassword + ".log"}, deleted(r.password[:1]+"*"))
	assert.Nil(t, deleted("*.log"))
}
