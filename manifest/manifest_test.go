package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostlink-sdk/hostlink/manifest"
)

// withHosts returns a manifest whose questions start at line 2, one a line.
func withHosts(ids ...string) string {
	var text strings.Builder
	text.WriteString("intake:\n")
	for _, id := range ids {
		fmt.Fprintf(&text, "  - {id: %q, type: host}\n", id)
	}
	text.WriteString("capabilities:\n  targetHosts:\n")
	for _, id := range ids {
		fmt.Fprintf(&text, "    - %q\n", id)
	}
	return text.String()
}

func parse(t *testing.T, text string) manifest.Manifest {
	t.Helper()
	m, err := manifest.Parse([]byte(text))
	require.NoError(t, err)
	return m
}

func TestLoad(t *testing.T) {
	m, err := manifest.Load("testdata/agent.yaml")
	require.NoError(t, err)
	assert.Equal(t, []manifest.Host{
		{ID: "source", Prompt: "Which server holds the database now?", Required: true},
		{ID: "standby", Prompt: "Which server should take over?"},
	}, m.Hosts)
	assert.Equal(t, []string{"git", "/usr/bin/rsync"}, m.Exec)
	require.Len(t, m.Warnings, 1)
	assert.Regexp(t, `^line 20: warning \(low severity\): exec lists rsync.*targetHosts`, m.Warnings[0].String())

	findings, err := manifest.CheckFile("testdata/agent.yaml")
	require.NoError(t, err)
	assert.Equal(t, m.Warnings, findings)

	large := filepath.Join(t.TempDir(), "large.yaml")
	require.NoError(t, os.WriteFile(large, make([]byte, 256<<10+1), 0o600))
	for _, path := range []string{"testdata", "testdata/none.yaml", large} {
		_, err = manifest.Load(path)
		require.ErrorIs(t, err, manifest.ErrBadManifest)
	}
}

func TestWaysToWriteOneManifest(t *testing.T) {
	const clean = "intake:\n- id: box\n  type: host\n  prompt: Which one?\n  required: true\ncapabilities:\n  targetHosts: [box]\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"markers":      "%YAML 1.2\n---\n" + clean + "...\n",
		"empty tail":   "# note\n---\n" + clean + "---\n# nothing\n",
		"letter case":  strings.NewReplacer("targetHosts", "Target_Hosts", "type: host", "Type: Host", "true", "Yes").Replace(clean),
		"folded":       strings.Replace(clean, "Which one?", ">\n    Which\n    one?", 1),
		"tags":         strings.Replace(clean, "id: box", "id: !!str box", 1),
		"empty preset": strings.Replace(clean, "required", "default:\n  placeholder: user@host\n  required", 1),
		"JSON":         `{"intake":[{"id":"box","type":"host","prompt":"Which one?","required":true}],"capabilities":{"targetHosts":["box"]}}`,
		"aliases": "a: &id old\nb: &id box\nbase: &base {type: host, required: false, prompt: 'Which one?'}\n" +
			"intake:\n- <<: [*base]\n  id: *id\n  required: true\ncapabilities: {targetHosts: [*id]}\nc: &id later\n",
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, manifest.Manifest{Hosts: []manifest.Host{{ID: "box", Prompt: "Which one?", Required: true}}}, parse(t, text))
		})
	}
	assert.Equal(t, []string{"007", "1.10"}, parse(t, strings.ReplaceAll(withHosts("007", "1.10"), `"`, "")).IDs())
	assert.Zero(t, parse(t, "intake: [{id: a, type: text, default: x}, {id: a}, free text]\ncapabilities:\n"))
}

func TestErrors(t *testing.T) {
	question := func(fields string) string { return strings.Replace(withHosts("a"), "host}", "host, "+fields+"}", 1) }
	for _, test := range []struct {
		name, text string
		want       []string // one pattern for each finding
	}{
		{"all at once", "intake:\n- {id: a, type: host}\n- {id: b, type: text}\n- {type: host}\ncapabilities:\n  targetHosts: [b]\n",
			[]string{"line 2.*a is missing from", "line 4.*needs an id", "line 6.*b needs a question"}},
		{"duplicate", withHosts("a", "a"), []string{"line 3.*line 2", "line 7.*twice"}},
		{"id of another question", strings.Replace(withHosts("a"), "\n", "\n  - {id: a, type: text}\n", 1), []string{"line 3.*line 2"}},
		{"five", withHosts("a", "b", "c", "d", "e"), []string{"line 13.*5 target hosts"}},
		{"address as id", withHosts("admin:hunter2@box"), []string{"line 2.*id has", "line 5.*id has"}},
		{"letter case", withHosts("db", "DB"), []string{"line 7.*letter case"}},
		{"transcript", withHosts("db-Shell-12", "DB"), []string{"line 6.*shell transcript of DB"}},
		{"default", question("default: hunter2"), []string{"line 2.*cannot have default"}},
		{"sign-in", question("User: me, sudo_password: hunter2, ssh: {key: hunter2}"), []string{"User", "sudo_password", "ssh"}},
		{"merged default", "x: &x {default: hunter2}\n" + question("<<: *x"), []string{"line 1.*cannot have default"}},
		{"required", question("required: maybe, prompt: [a]"), []string{"prompt must", "required must"}},
		{"one key twice", question("Type: text"), []string{"Type repeats the key type"}},
		{"shapes", "intake: {a: b}\ncapabilities:\n  targetHosts: a\n  exec: [[a]]\n", []string{"line 1.*list", "line 3.*list", "line 4.*program"}},
		{"no mapping", "- a\n", []string{"line 1.*mapping"}},
		{"empty", "# nothing\n", []string{"empty"}},
		{"two documents", "a: b\n---\nc: d\n", []string{"line 3.*second"}},
		{"syntax", "a: b\npassword: \"hunter2\n", []string{"line 2.*not valid YAML"}},
		{"no-break space", "a:\u00a0b\nc: d\n", []string{"line 1.*no-break space"}},
		{"no-break space in a last line", "intake:\n  - id:\u00a0db\n", []string{"line 2.*no-break space"}},
		{"no-break space after a dash", "capabilities:\n  exec:\n    -\u00a0ssh\n", []string{"line 3.*no-break space"}},
		{"no-break space after a later colon", "a: b\nc:\u00a0d\ne: f\n", []string{"line 2.*no-break space"}},
		{"no-break indent", "capabilities:\n\u00a0\u00a0exec: [ssh]\n", []string{"line 2.*no-break space"}},
		{"tab", "intake:\n\t- id: a\n", []string{"line 2.*indented with a tab"}},
		{"fence", "```yaml\na: b\n```\n", []string{"line 1.*fence"}},
		{"block header", "password: |hunter2\n", []string{"line 1.*not valid YAML"}},
		{"YAML key twice", "a: b\na: c\n", []string{"line 2.*twice"}},
		{"no anchor", "password: *hunter2\n", []string{"line 1.*anchor"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m, err := manifest.Parse([]byte(test.text))
			require.ErrorIs(t, err, manifest.ErrBadManifest)
			assert.Zero(t, m)
			assert.NotContains(t, err.Error(), "hunter2")
			findings := manifest.Check([]byte(test.text))
			require.Len(t, findings, len(test.want), findings)
			for i, finding := range findings {
				assert.Regexp(t, test.want[i], finding.String())
				assert.Contains(t, err.Error(), finding.Message)
			}
		})
	}
}

func TestOtherKeysHideNothing(t *testing.T) {
	for _, other := range []string{
		"a: !reset\n", "a: !reset # why\n", "a:\n  b: !!null\n", "a:\n  - !x\n", "a: !env\n  b: c\n", "a: &x !y\n", "a: !y &x\n",
		"a:\n- b\n-\n", "a:\n- # later\n", "a:\n- &x\n", "a: &x\n- b\n", "a:\n-\n  b: c\n", "a:\n  !x\n", "&k a: &v\n b: c\n",
		"a: b\n\t\n", "a: |\n  b\n  \t\n  \tc\n", "a: Note\u00a0:\u00a0b\n",
	} {
		m, err := manifest.Parse([]byte(other + withHosts("db")))
		require.NoError(t, err, "%q", other)
		assert.Equal(t, []string{"db"}, m.IDs(), "%q", other)
	}
}

func TestLimits(t *testing.T) {
	bomb := func(format string) string {
		var text strings.Builder
		text.WriteString("l0: &l0 {a: b}\n")
		for i := range 40 {
			fmt.Fprintf(&text, format, i+1, i)
		}
		return text.String()
	}
	var stairs strings.Builder
	for depth := range 100 {
		stairs.WriteString(strings.Repeat(" ", depth) + "a:\n")
	}
	for text, want := range map[string]string{
		strings.Repeat("#", 256<<10+1):                                        "larger than",
		"a: [" + strings.Repeat("b,", 50_000) + "]":                           "tokens",
		strings.Repeat("[", 10_000):                                           "nested",
		strings.Repeat("- ", 10_000):                                          "nested",
		stairs.String():                                                       "nested",
		strings.Repeat("k", 1000) + ": v":                                     "key is longer",
		"? " + strings.Repeat("k", 1000) + " # note\n: v\n":                   "key is longer",
		"intake: [&a {<<: *a}]":                                               "aliases",
		bomb("l%[1]d: &l%[1]d {<<: [*l%[2]d, *l%[2]d]}\n") + "intake: [*l40]": "aliases",
		"a: &a " + strings.Repeat("x", 200_000) + "\ncapabilities: {exec: [" + strings.Repeat("*a,", 5000) + "]}": "aliases",
	} {
		_, err := manifest.Parse([]byte(text))
		require.ErrorContains(t, err, want, "%.40q", text)
	}
	assert.Len(t, parse(t, bomb("l%[1]d: &l%[1]d [*l%[2]d, *l%[2]d]\n")+withHosts("a")).Hosts, 1, "keys of others are not expanded")
}

func TestExecWarnings(t *testing.T) {
	warnings := func(program string) int {
		return len(parse(t, fmt.Sprintf("capabilities: {exec: [%q]}", program)).Warnings)
	}
	for _, program := range []string{"ssh", "scp", "sftp", "./bin/rsync", `C:\Program Files\OpenSSH\SSH.EXE`, "ssh -i /keys/id"} {
		assert.Equal(t, 1, warnings(program), program)
	}
	for _, program := range []string{"git", "ssh-keygen", "/opt/ssh/tool"} {
		assert.Zero(t, warnings(program), program)
	}
	assert.Empty(t, manifest.Check([]byte(withHosts("server"))))
}

func TestIDs(t *testing.T) {
	m, err := manifest.FromIDs("web-1", "db.prod", "db-shell-1", "web-1-shell-")
	require.NoError(t, err)
	host, ok := m.Host("db.prod")
	assert.True(t, ok && host.Required)
	for _, id := range []string{"", "../a", "a/b", `a\b`, "a..b", ".a", "-a", "a b", "a:b", "a=b", "é", "a\n", strings.Repeat("a", 65)} {
		require.ErrorIs(t, manifest.CheckID(id), manifest.ErrBadManifest, id)
	}
	for _, ids := range []string{"a a", "a A", "a a-shell-1", "a/b"} {
		_, err := manifest.FromIDs(strings.Fields(ids)...)
		require.ErrorIs(t, err, manifest.ErrBadManifest, ids)
	}
}

func TestARunWithoutAFileTakes256Hosts(t *testing.T) {
	var ids []string
	for i := range 257 {
		ids = append(ids, fmt.Sprint("web", i))
	}
	m, err := manifest.FromIDs(ids[:256]...)
	require.NoError(t, err)
	assert.Len(t, m.Hosts, 256)
	_, err = manifest.FromIDs(ids...)
	require.ErrorContains(t, err, "257 target hosts, and the limit is 256")
}

func TestListings(t *testing.T) {
	none, one, two := manifest.Manifest{}, parse(t, withHosts("server")), parse(t, withHosts("server", "db"))
	assert.Empty(t, none.Badge())
	assert.Equal(t, "target hosts: server, db", two.Badge())
	assert.Equal(t, 1, slices.IndexFunc([]manifest.Manifest{none, one}, manifest.Manifest.HasTargetHosts))

	_, ok := none.Consent()
	assert.False(t, ok)
	row, ok := one.Consent()
	assert.True(t, ok)
	assert.Regexp(t, "asked for a server.*all of that account's power", row.Warning)

	assert.Equal(t, []string{"target host db"}, two.AddedSince(one))
	assert.True(t, one.Widens(none))
	assert.True(t, parse(t, withHosts("server")+"  exec: [git]\n").Widens(one))
	assert.False(t, one.Widens(two))
	assert.False(t, two.Widens(parse(t, withHosts("db", "server"))))

	assert.Equal(t, []string{"a", "c"}, manifest.TargetHosts([]manifest.Question{
		{ID: "a", Type: "host"}, {ID: "b", Type: "text"}, {ID: "c", Type: "host"}, {ID: "a", Type: "host"},
	}))

	require.ErrorIs(t, one.CheckHosted(true), manifest.ErrHostedRun)
	require.NoError(t, one.CheckHosted(false))
	require.NoError(t, none.CheckHosted(true))
}

func TestAPromptCannotDriveATerminal(t *testing.T) {
	m := parse(t, strings.Replace(withHosts("a"), "host}", `host, prompt: "a\e[2J\nb"}`, 1))
	assert.Equal(t, `a\x1b[2J b`, m.Hosts[0].Prompt)
}

func FuzzParse(f *testing.F) {
	sample, err := os.ReadFile("testdata/agent.yaml")
	require.NoError(f, err)
	f.Add(string(sample))
	f.Add("x: &x {type: !!str host}\nintake:\n- <<: *x\n  ? id\n  : |\n    a\ncapabilities: {targetHosts: [a]}")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := manifest.Parse([]byte(text)); err == nil {
			_, err = manifest.FromIDs(m.IDs()...)
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, manifest.ErrBadManifest)
		}
	})
}
