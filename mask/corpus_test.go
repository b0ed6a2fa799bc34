package mask_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
)

const alphanumerics = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// A forge makes up values, so that the repository holds none that looks live.
type forge struct{ *rand.Rand }

func newForge(seed uint64) forge { return forge{rand.New(rand.NewPCG(seed, 0))} }

func (f forge) text(characters string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = characters[f.IntN(len(characters))]
	}
	return string(text)
}

func (f forge) base64(size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(f.Uint32())
	}
	return base64.StdEncoding.EncodeToString(data)
}

func (f forge) word() string {
	words := strings.Fields("orange tiger window marble sunset violin harbour pepper")
	return words[f.IntN(len(words))]
}

func (f forge) value(kind string) string {
	const hex, crypt = "0123456789abcdef", alphanumerics + "./"
	alnum := func(length int) string { return f.text(alphanumerics, length) }
	key := func(lineBreak string) string { return wrap(f.base64(48+f.IntN(2400)), 64, lineBreak) }
	return map[string]func() string{
		"word":   f.word,
		"phrase": func() string { return f.word() + " " + f.word() + " " + f.word() },
		"password": func() string {
			return []string{
				alnum(8 + f.IntN(24)), alnum(1) + f.text(alphanumerics+"!@#%^*_-+.", 14) + alnum(1),
				fmt.Sprint("S", f.word(), 1990+f.IntN(40), "!"), fmt.Sprint(f.word(), "_", f.word(), f.IntN(100)),
			}[f.IntN(4)]
		},
		"awkward":     func() string { return f.text(alphanumerics+"!@#$%^&*()[]{}<>,.;:=+/?~|", 12+f.IntN(30)) },
		"url":         func() string { return url.QueryEscape(f.text(alphanumerics+"@/:#!", 10+f.IntN(20))) },
		"alnum":       func() string { return alnum(20 + f.IntN(30)) },
		"hex":         func() string { return f.text(hex, 32+8*f.IntN(5)) },
		"uuid":        func() string { return f.text(hex, 8) + "-" + wrap(f.text(hex, 12), 4, "-") + "-" + f.text(hex, 12) },
		"base64":      func() string { return f.base64(30 + f.IntN(4)) },
		"laravel":     func() string { return "base64:" + f.base64(32) },
		"stripe":      func() string { return "sk_live_" + alnum(24) },
		"aws":         func() string { return "AKIA" + f.text("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16) },
		"github":      func() string { return "ghp_" + alnum(36) },
		"openai":      func() string { return "sk-proj-" + alnum(48) },
		"npm":         func() string { return "npm_" + alnum(36) },
		"jwt":         func() string { return "eyJ" + alnum(33) + ".eyJ" + alnum(120) + "." + alnum(43) },
		"hook":        func() string { return "T" + alnum(10) + "/B" + alnum(10) + "/" + alnum(24) },
		"crypt":       func() string { return "$6$" + f.text(crypt, 16) + "$" + f.text(crypt, 86) },
		"yescrypt":    func() string { return "$y$j9T$" + f.text(crypt, 22) + "$" + f.text(crypt, 43) },
		"bcrypt":      func() string { return "$2y$10$" + f.text(crypt, 53) },
		"key":         func() string { return key("\n") },
		"key in YAML": func() string { return key("\n    ") },
		"key in JSON": func() string { return key(`\n`) },
	}[kind]()
}

// A sample is a file of the corpus, and where its secrets were planted.
type sample struct {
	name, text string
	planted    []mask.Span
}

var slot = regexp.MustCompile(`«.*?»|‹.*?›`)

func samples(t require.TestingT, seed uint64, lineBreak string) (all []sample) {
	archive, err := txtar.ParseFile("testdata/corpus.txtar")
	require.NoError(t, err)
	f := newForge(seed)
	for _, file := range archive.Files {
		s, template, done := sample{name: file.Name}, string(file.Data), 0
		add := func(text string) { s.text += strings.ReplaceAll(text, "\n", lineBreak) }
		for _, at := range slot.FindAllStringIndex(template, -1) {
			add(template[done:at[0]])
			start, marked := len(s.text), template[at[0]:at[1]]
			if add(f.value(strings.Trim(marked, "«»‹›"))); strings.HasPrefix(marked, "«") {
				s.planted = append(s.planted, mask.Span{Start: start, End: len(s.text)})
			}
			done = at[1]
		}
		add(template[done:])
		all = append(all, s)
	}
	return all
}

func finding() (*mask.Masker, *mask.Finder) {
	finder := mask.NewFinder()
	return mask.New().WithFinder(finder, mask.Source{Name: "web", Place: "a test"}), finder
}

// restore puts the values back, as a tool does with what an agent writes.
func restore(t require.TestingT, finder *mask.Finder, text string) string {
	for _, placeholder := range mask.FoundPlaceholders(text) {
		found, ok := finder.Lookup(placeholder)
		require.True(t, ok, placeholder)
		text = strings.Replace(text, placeholder, found.Secret.Reveal(), 1)
	}
	return text
}

func lineAround(text string, span mask.Span) string {
	rest, _, _ := strings.Cut(text[span.End:], "\n")
	return fmt.Sprintf("%s«%.70s»%.60s", text[strings.LastIndexByte(text[:span.Start], '\n')+1:span.Start], text[span.Start:span.End], rest)
}

// A secret counts as found only if exactly its bytes are replaced.
func TestCorpus(t *testing.T) {
	testkit.Slow(t)
	var planted int
	var missed, falselyFound []string
	for seed := range uint64(20) {
		for _, s := range samples(t, seed, []string{"\n", "\r\n"}[seed%2]) {
			m, finder := finding()
			unexplained := map[mask.Span]bool{}
			for _, span := range m.Find([]byte(s.text)) {
				unexplained[mask.Span{Start: span.Start, End: span.End}] = true
			}
			for _, secret := range s.planted {
				if planted++; !unexplained[secret] {
					missed = append(missed, lineAround(s.text, secret))
				}
				maps.DeleteFunc(unexplained, func(span mask.Span, _ bool) bool { return span.Start < secret.End && secret.Start < span.End })
			}
			for span := range unexplained {
				falselyFound = append(falselyFound, lineAround(s.text, span))
			}
			require.Equal(t, s.text, restore(t, finder, m.String(s.text)), s.name)
		}
	}
	t.Logf("%d of %d found; missed:\n%s", planted-len(missed), planted, strings.Join(missed, "\n"))
	assert.Less(t, len(missed), planted/20)
	assert.Empty(t, falselyFound)
}

// falseFinds returns what is found in the text files under dir, apart from private
// keys and password hashes, which are real there, and how many lines they have.
func falseFinds(t *testing.T, dir string) (finds []string, lines int) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(data) {
			return err
		}
		text := string(data)
		m, finder := finding()
		lines += strings.Count(text, "\n")
		spans := m.Find(data)
		for _, span := range spans {
			if !strings.Contains(span.Placeholder, "private-key") && !strings.Contains(span.Placeholder, "hash") {
				finds = append(finds, fmt.Sprintf("%s: %.200s", entry.Name(), lineAround(text, span)))
			}
		}
		if len(spans) > 0 {
			require.Equal(t, text, restore(t, finder, m.String(text)), path)
		}
		return nil
	}))
	return finds, lines
}

func TestFewFalseFindsInGosSource(t *testing.T) {
	testkit.Slow(t)
	root := strings.TrimSpace(string(must(exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output())))
	finds, lines := falseFinds(t, filepath.Join(root, "src"))
	t.Logf("%d finds in %d lines:\n%s", len(finds), lines, strings.Join(finds, "\n"))
	assert.Less(t, len(finds), lines/10_000)
}
