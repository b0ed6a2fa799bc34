package mask_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

const placeholder = "[masked:pw]"

func masker(value string) *mask.Masker { return mask.New(mask.NewSecret("pw", value)) }

func awkwardSecrets() []string {
	return []string{
		"hunter", "correct horse battery", `it's "$5" & <more>!`, `back\slash\\es\`, "a/b+c=d?e~f*g(h)",
		"pässwörd✓🔑", "100%25%sure", "tab\tand\x01bell\a", `''quo''ted'`, "???>>>~~~", "latin\xe9\xff1",
	}
}

func wrap(text string, width int, lineBreak string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, lineBreak)
}

func colour(text string) string { return "\x1b[01;31m\x1b[K" + text + "\x1b[m\x1b[K" }

func jsonString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestBase64AtEveryAlignmentAndWidth(t *testing.T) {
	for _, secret := range awkwardSecrets() {
		m := masker(secret)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for before := range 6 {
				digits := encoding.EncodeToString([]byte("user:\xff"[:before] + secret + "\nmore"))
				// Every digit that holds a bit of the secret must go, and no other.
				start, end := before*8/6, ((before+len(secret))*8+5)/6
				for _, lineBreak := range []string{"\n", "\r\n", "\r\r\n", `\n`} {
					for _, width := range []int{1, 2, 3, 4, 5, 7, 8, 11, 64, 76} {
						got := strings.ReplaceAll(m.String(wrap(digits, width, lineBreak)), lineBreak, "")
						require.Equal(t, digits[:start]+placeholder+digits[end:], got, "%q, width %d, %q", secret, width, lineBreak)
					}
				}
			}
		}
	}
}

func TestHexInBothCasesAndAtEveryWidth(t *testing.T) {
	for _, secret := range awkwardSecrets() {
		m, digits := masker(secret), hex.EncodeToString([]byte("x"+secret+"y"))
		for width := 1; width <= 60; width++ {
			assert.Equal(t, "78"+placeholder+"79", strings.ReplaceAll(m.String(wrap(digits, width, "\n")), "\n", ""))
			assert.Equal(t, "78"+placeholder+"79", strings.ReplaceAll(m.String(wrap(strings.ToUpper(digits), width, "\r\n")), "\r\n", ""))
		}
	}
}

func TestEscapedByGo(t *testing.T) {
	encoders := map[string]func(string) string{
		"query":        url.QueryEscape,
		"path":         url.PathEscape,
		"query twice":  func(s string) string { return url.PathEscape(url.PathEscape(s)) },
		"userinfo":     func(s string) string { return url.User(s).String() },
		"json":         jsonString,
		"json of URL":  func(s string) string { return jsonString(url.QueryEscape(s)) },
		"base64 query": func(s string) string { return url.QueryEscape(base64.RawStdEncoding.EncodeToString([]byte(s))) },
	}
	for name, encode := range encoders {
		for _, secret := range awkwardSecrets() {
			assert.Equal(t, "k= "+placeholder+" ;", masker(secret).String("k= "+encode(secret)+" ;"), "%s of %q", name, secret)
		}
	}
}

func TestEscapedByOtherEncoders(t *testing.T) {
	m := masker("a/b'c<é+🔑")
	for name, text := range map[string]string{
		"PHP":             `a\/b'c<\u00e9+\ud83d\udd11`,
		".NET":            `a/b\u0027c\u003C\u00E9\u002B\uD83D\uDD11`,
		"JavaScript":      `a%2Fb'c%3C%C3%A9%2B%F0%9F%94%91`,
		"lower-case URL":  `a%2fb%27c%3c%c3%a9%2b%f0%9f%94%91`,
		"SQL":             `a/b''c<é+🔑`,
		"Python's bytes":  `a/b\'c<\xc3\xa9+\xf0\x9f\x94\x91`,
		"shell then JSON": `a/b'\\''c<é+🔑`,
	} {
		assert.Equal(t, placeholder, m.String(text), name)
	}
}

func TestQuotedAsAFilesName(t *testing.T) {
	for secret, printed := range map[string]string{ // by GNU ls in the C locale
		"grüße-hunter2": `'gr'$'\303\274\303\237''e-hunter2'`,
		"hünter'2":      `'h'$'\303\274''nter'\''2'`,
		"пароль":        `''$'\320\277\320\260\321\200\320\276\320\273\321\214'`,
	} {
		assert.Equal(t, "'"+placeholder+"'", masker(secret).String(printed))
	}
}

func TestEncodedByRealPrograms(t *testing.T) {
	for _, script := range []string{
		`bash -c 'printf "%q\n" "$S"'`,
		`bash -c 'declare -p S | cut -d= -f2-'`,
		`bash -xc ': "$S"' 2>&1 | cut -c5-`,
		`dash -c 'export -p' | grep -a '^export S=' | cut -d= -f2-`,
		`zsh -fc 'print -r -- ${(q)S} ${(qq)S} ${(qqq)S}'`,
		`busybox sh -xc ': "$S"' 2>&1 | cut -c5-`,
		`xxd -p <<<"$S" | sed 's/0a$//'`,
		`base64 -w 9 < <(printf %s "$S")`,
		`grep -a --color=always . <<<"$S"`,
		`python3 -Sc 'import json, os, shlex, urllib.parse as u; s = os.environ["S"]; print(shlex.quote(s), u.quote(s), u.quote_plus(s), json.dumps(s))'`,
	} {
		program, _, _ := strings.Cut(script, " ")
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			for _, needed := range []string{"bash", program} {
				if _, err := exec.LookPath(needed); err != nil {
					t.Skipf("%s is not installed", needed)
				}
			}
			for _, secret := range awkwardSecrets() {
				if program == "python3" && !utf8.ValidString(secret) {
					continue
				}
				cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
				cmd.Env = append(cmd.Environ(), "S="+secret, "LC_ALL=C.UTF-8", "HOME="+t.TempDir())
				out, err := cmd.Output()
				require.NoError(t, err)
				assert.Regexp(t, `^(\[masked:pw\]|['"$=\s]|\x1b\[[0-9;]*[mK])+$`, masker(secret).String(string(out)), "%s printed %q", script, out)
			}
		})
	}
}

func TestColourInsideASecret(t *testing.T) {
	const secret = "hunter2!"
	m := masker(secret)
	for _, text := range []string{secret, "hunter2%21", hex.EncodeToString([]byte(secret)), "aHVudGVyMiE"} {
		for start := 1; start < len(text); start++ {
			for end := start; end < len(text); end++ {
				assert.Equal(t, "a "+placeholder+" b", m.String("a "+text[:start]+colour(text[start:end])+text[end:]+" b"))
			}
		}
	}
	assert.Equal(t, placeholder, m.String("hun\x1b(B\x1b[mter2!"))
	assert.Equal(t, colour(placeholder), m.String(colour(secret)))
}

func TestNothingLessThanAWholeGuessIsConfirmed(t *testing.T) {
	const secret = "hunter2"
	m := masker(secret)
	for bit := range 8 * len(secret) {
		guess := []byte(secret)
		guess[bit/8] ^= 1 << (bit % 8)
		text := fmt.Sprintf("%s %[1]x", guess)
		for before := range 3 {
			text += " " + base64.StdEncoding.EncodeToString(slices.Concat([]byte("ab")[:before], guess, []byte("yz")))
		}
		assert.Equal(t, text, m.String(text))
	}
}
