package mask_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/cryptotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
)

var runTag = regexp.MustCompile(`\.run-[a-z2-7]{6}\]`)

func untagged(text string) string { return runTag.ReplaceAllString(text, "]") }

func TestAStrongValueIsMaskedFromThenOnAndAWeakOneWhereItStands(t *testing.T) {
	m, finder := finding()
	const strong = "k3Jx9@pLm2"
	assert.Equal(t, "A_PASSWORD=[masked:password.1]\nB_PASSWORD=[masked:password.2]\n",
		untagged(m.String("A_PASSWORD="+strong+"\nB_PASSWORD=production\n")))

	text := fmt.Sprint(strong, " ", url.QueryEscape(strong), " production secret_token: ", strong)
	got := m.String(text)
	assert.Equal(t, "[masked:password.1] [masked:password.3] production secret_token: [masked:password.1]", untagged(got))
	assert.Equal(t, text, restore(t, finder, got), "each spelling has a placeholder of its own")
	assert.Equal(t, got, m.String(got), "masking twice changes nothing")
	assert.NotContains(t, m.String(inBase64(strong)), inBase64(strong)[:8])
}

func TestAFinderKnowsWhereAValueWasShown(t *testing.T) {
	finder := mask.NewFinder()
	show := func(name, place, text string) string {
		return mask.New().WithFinder(finder, mask.Source{Name: name, Place: place}).String(text)
	}
	placeholder := mask.FoundPlaceholders(show("web", "/srv/.env", "PASSWORD=k3Jx9QpLm2"))[0]
	assert.Equal(t, placeholder, show("web", "a log", "k3Jx9QpLm2"))
	assert.Equal(t, placeholder, show("db", "a dump", "k3Jx9QpLm2"))
	found, ok := finder.Lookup(placeholder)
	require.True(t, ok)
	assert.Equal(t, map[string]string{"web": "/srv/.env", "db": "a dump"}, found.Places)

	other, otherFinder := finding()
	assert.NotContains(t, other.String("PASSWORD=k3Jx9QpLm2"), placeholder)
	_, ok = otherFinder.Lookup(placeholder)
	assert.False(t, ok)
	first, _ := other.Placeholder([]byte("a " + placeholder))
	assert.Equal(t, placeholder, first)

	var out bytes.Buffer
	for _, holder := range []any{finder, other, *other, found, struct{ f *mask.Finder }{finder}} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]q %[1]d\n", holder)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "finder", finder)
	assert.NotContains(t, out.String(), "k3Jx9QpLm2")
}

func TestAFoundValueThatHoldsAGivenSecretIsThatSecret(t *testing.T) {
	finder := mask.NewFinder()
	m := masker("hunter2").WithWeak(mask.NewSecret("weak", "ubuntu")).WithFinder(finder, mask.Source{})
	for value, want := range map[string]string{
		"hunter2": placeholder, "x1hunter2y": placeholder, inBase64("me:hunter2!"): placeholder, "ubuntu": "[masked:weak]",
	} {
		assert.Equal(t, "PASSWORD="+want, m.String("PASSWORD="+value))
		assert.False(t, finder.Knows([]byte(value)))
	}
}

func TestAnExemptValueIsLeft(t *testing.T) {
	finder := mask.NewFinder()
	m := mask.New().WithFinder(finder, mask.Source{Exempt: func(value []byte) bool { return string(value) == "mine1234" }})
	assert.Equal(t, "PASSWORD=mine1234 TOKEN=[masked:token.1]", untagged(m.String("PASSWORD=mine1234 TOKEN=theirs1234")))
	assert.False(t, finder.Knows([]byte("mine1234")))
}

func TestPastTheBoundAValueIsStillMaskedWhereItIsFound(t *testing.T) {
	m, finder := finding()
	var text strings.Builder
	for i := range 10_100 {
		fmt.Fprintf(&text, "PASSWORD=planted%05d\n", i)
	}
	got := m.String(text.String())
	assert.NotContains(t, got, "planted")
	assert.Equal(t, got, m.String(text.String()), "placeholders stay the same")
	placeholders := mask.FoundPlaceholders(got)
	require.Len(t, placeholders, 10_100)
	_, ok := finder.Lookup(placeholders[9_999])
	assert.True(t, ok)
	_, ok = finder.Lookup(placeholders[10_000])
	assert.False(t, ok)
}

func TestAPrivateKeyHoweverItIsShown(t *testing.T) {
	file := keyFiles(newKey("rsa"))["PKCS #8"]
	lines := strings.Split(strings.TrimSpace(file), "\n")
	var numbered string
	for i, line := range lines {
		numbered += fmt.Sprintf("%6d\t%s\n", i+1, line)
	}
	for name, text := range map[string]string{
		"whole": file, "head": strings.Join(lines[:5], "\n") + "\nadmin@web:~$ ", "head -c": file[:300],
		"tail": strings.Join(lines[9:], "\n"), "tail -c": file[len(file)-300:], "cat -n": numbered,
		"on one line": strings.Join(lines, " "), "JSON": jsonString(file), "a diff": "+" + strings.Join(lines, "\n+"),
		"grep": "keys/id:" + strings.Join(lines, "\r\nkeys/id:"), "coloured": colour(strings.Join(lines, colour("\n"))),
	} {
		m, finder := finding()
		got := m.String(text)
		assert.NotRegexp(t, `[A-Za-z0-9+/]{9}`, got, name)
		assert.Len(t, mask.FoundPlaceholders(got), 1, name)
		assert.Equal(t, text, restore(t, finder, got), name)
		found, _ := finder.Lookup(mask.FoundPlaceholders(got)[0])
		if garbled := slices.Contains([]string{"cat -n", "a diff", "grep", "coloured"}, name); name != "tail -c" {
			assert.Equal(t, garbled, found.Garbled, name)
			assert.False(t, garbled && strings.Contains(m.String(lines[20]), lines[20][2:]), name)
		}
	}

	m, _ := finding()
	assert.Equal(t, []string{lines[0] + "\n", "", "[masked:private-key.1]\n$ ", ""},
		strings.Split(untagged(strings.Join(paused(t, m, lines[0]+"\n"+lines[1]+"\n", lines[2]+"\n", "$ "), "|")), "|"))
	m.String(file)
	assert.NotContains(t, m.String("line 20 is "+lines[20]), lines[20])
}

func TestAShortNameAndADriversAddress(t *testing.T) {
	m, _ := finding()
	got := m.String("DB_PW=Vn4Rt8Kq2Lx9\nDSN=app:Zq8vLm2xPw7k@tcp(db:3306)/app\nstruct passwd *old_pw = getpwnam(name);\n")
	assert.Equal(t, "DB_PW=[masked:password.1]\nDSN=app:[masked:password.2]@tcp(db:3306)/app\n"+
		"struct passwd *old_pw = getpwnam(name);\n", untagged(got))
	assert.Equal(t, got, m.String(got), "masking twice changes nothing")
	assert.NotContains(t, m.String("DB_PASSWORD_ADMINPW=Tu6aF1gNoHj3\n"), "Tu6a")
}

func TestAKeyThatAMailsSoftLineBreakSplits(t *testing.T) {
	m, _ := finding()
	const begin, end = "-----BEGIN PRIVATE KEY-----\n", "\n-----END PRIVATE KEY-----\n"
	line := inBase64("made up, and just long enough to pass for a key.")
	assert.Equal(t, begin+"[masked:private-key.1]"+end, untagged(m.String(begin+line[:47]+"=\r\n"+line[47:]+end)))
}

func TestColourAroundANameAndInAValue(t *testing.T) {
	m, _ := finding()
	assert.Equal(t, "DB_"+colour("PASSWORD")+"=[masked:password.1]\n", untagged(m.String("DB_"+colour("PASSWORD")+"=ab"+colour("c")+"d\n")))
}

func TestAByteOrderMarkChangesNothing(t *testing.T) {
	m, _ := finding()
	assert.Equal(t, "\ufeffpassword: [masked:password.1]\r\n", untagged(m.String("\ufeffpassword: tiger\r\n")))
}

func TestAPromptIsNotHeld(t *testing.T) {
	m, _ := finding()
	for _, prompt := range []string{"Password: ", "Password:", "Enter password: ***", "API token: ", "Serving http://localhost:8080"} {
		assert.Equal(t, []string{prompt, ""}, paused(t, m, prompt))
	}
}

func TestStreamsWindowsAndPausesAgreeWithTheWhole(t *testing.T) {
	testkit.Slow(t)
	rapid.Check(t, func(t *rapid.T) {
		all, text := samples(t, rapid.Uint64().Draw(t, "seed"), "\n"), ""
		for range rapid.IntRange(1, 6).Draw(t, "files") {
			text += strings.Repeat("\n", rapid.IntRange(0, 30_000).Draw(t, "gap")) + rapid.SampledFrom(all).Draw(t, "file").text
		}
		m, _ := finding()
		whole := m.String(text)
		require.Equal(t, whole, stream(t, m, drawChunks(t, text)...))

		m, finder := finding()
		require.Equal(t, text, restore(t, finder, strings.Join(paused(t, m, drawChunks(t, text)...), "")))

		m, _ = finding()
		spans := m.Find([]byte(text))
		if len(spans) == 0 {
			return
		}
		span := rapid.SampledFrom(spans).Draw(t, "span")
		at := rapid.IntRange(span.Start, span.End-1).Draw(t, "inside")
		from := max(0, at-m.Reach())
		span.Start, span.End = span.Start-from, span.End-from
		require.Contains(t, m.Find([]byte(text[from:min(len(text), at+1+m.Reach())])), span)
	})
}

func TestAFinderIsSharedBetweenStreams(t *testing.T) {
	m, finder := finding()
	var streams sync.WaitGroup
	for seed := range uint64(4) {
		all := samples(t, seed, "\n")
		streams.Go(func() {
			for _, s := range all {
				assert.Equal(t, s.text, restore(t, finder, m.String(s.text)))
			}
		})
	}
	streams.Wait()
}

func FuzzFinder(f *testing.F) {
	for _, s := range samples(f, 1, "\n") {
		f.Add(s.text, uint16(len(s.text)/2))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		m, finder := finding()
		at := int(cut) % (len(text) + 1)
		if got := strings.Join(paused(t, m, text[:at], text[at:]), ""); mask.FoundPlaceholders(text) == nil {
			require.Equal(t, text, restore(t, finder, got))
		}
	})
}

func TestASettingBehindWhatMarksItsLine(t *testing.T) {
	for _, margin := range []string{"< ", "> ", "! ", "-", "; ", "# ", "app.yml:3:", "     3\t"} {
		m, _ := finding()
		assert.Equal(t, margin+"password: [masked:password.1]\n", untagged(m.String(margin+"password: tiger\n")))
	}
}

func TestAnOptionsValueInAList(t *testing.T) {
	for _, text := range []string{
		`command: ["redis-server", "--requirepass", "§"]`, `['--password','§', '-v']`, "[\n  \"--api-key\",\n  \"§\"\n]",
		"args:\r\n  - --requirepass\r\n  - §\r\n  - --port\r\n", "- \"--token\"\n- \"§\"\n",
	} {
		m, _ := finding()
		planted := strings.Replace(text, "§", "Aa1Ow2Ie3Ur4", 1)
		start := strings.Index(text, "§")
		spans := m.Find([]byte(planted))
		require.Len(t, spans, 1, text)
		assert.Equal(t, "Aa1Ow2Ie3Ur4", planted[start:spans[0].End], text)
	}
	for _, text := range []string{
		`["--password", "--verbose"]`, `add("--password", "the account's")`, `option("--password", "PASSWORD")`,
		"- --password-file\n- secret1234\n", "- --password\n- ${DB}\n", "- password\n- user1234\n", "* --password\n- asks for it\n",
	} {
		m, _ := finding()
		assert.Equal(t, text, m.String(text))
	}
}

func TestLinesFromTheMiddleOfAnOpenSSHKey(t *testing.T) {
	testkit.Slow(t)
	cryptotest.SetGlobalRandom(t, 1)
	var lines []string
	for range 1000 {
		key := must(ssh.MarshalPrivateKey(newKey("ed25519"), ""))
		lines = strings.Split(openSSH(key), "\n")
		m, _ := finding()
		require.NotRegexp(t, `[A-Za-z0-9+/]{9}`, m.String(strings.Join(lines[2:5], "\n")))
	}
	lines = strings.Split(keyFiles(newKey("ed25519"))["OpenSSH"], "\n")
	for _, text := range []string{strings.Join(lines[2:6], "\n") + "\n", lines[4], "5:" + lines[4] + "\r\n"} {
		m, finder := finding()
		got := m.String(text)
		assert.NotRegexp(t, `[A-Za-z0-9+/]{9}`, got)
		assert.Equal(t, text, restore(t, finder, got))
	}
	m, _ := finding()
	assert.Equal(t, "TOKEN=[masked:token.1]", untagged(m.String("TOKEN="+lines[4][:64])), "as long as such a line")
	for offset := range 200 {
		m, _ := finding()
		require.Len(t, m.Find([]byte(strings.Repeat("a", offset)+"\n"+lines[4]+"\n"+lines[3])), 2, offset)
	}
	for _, width := range []int{64, 69, 71, 76, 140} {
		m, _ := finding()
		text := wrap(newForge(1).text(alphanumerics, 3*width), width, "\n")
		assert.Equal(t, text, m.String(text))
	}
}

func TestAFoundValueWithoutItsPadding(t *testing.T) {
	m, _ := finding()
	digits := newForge(1).base64(32)
	m.String("APP_KEY=base64:" + digits)
	assert.Equal(t, "base64:[masked:key.2]\n", untagged(m.String("base64:"+strings.TrimRight(digits, "=")+"\n")))
	assert.Equal(t, "a [masked:key.1]", untagged(m.String("a base64:"+digits)))
}
