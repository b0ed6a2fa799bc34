package mask_test

import (
	"encoding/base64"
	"encoding/hex"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestIndentedBase64(t *testing.T) {
	for _, secret := range awkwardSecrets() {
		m := masker(secret)
		for before := range 15 {
			digits := base64.StdEncoding.EncodeToString([]byte(strings.Repeat(".", before) + secret + "\nmore"))
			start, end := before*8/6, ((before+len(secret))*8+5)/6
			for _, lineBreak := range []string{"\n ", "\n  ", "\n    ", "\r\n      ", `\n  `, "\n" + strings.Repeat(" ", 64)} {
				for _, width := range []int{8, 9, 10, 11, 16} {
					got := strings.ReplaceAll(m.String(wrap(digits, width, lineBreak)), lineBreak, "")
					require.Equal(t, digits[:start]+placeholder+digits[end:], got, "%q, width %d, %q", secret, width, lineBreak)
				}
			}
		}
	}
}

// Dots surround the secret, at each place in a row. Nothing but them, offsets
// and placeholders may be left.
func TestDumpsByRealPrograms(t *testing.T) {
	harmless := regexp.MustCompile(`(?m)^[0-9a-f]{6,}:?|\[masked:pw\]|2[eE]|[.|<>\s]`)
	for _, command := range []string{
		"xxd", "xxd -u -g1", "xxd -g4", "hexdump -vC", "hexdump -vc",
		"od -v -tx1", "od -v -An -tx1", "od -v -Ax -tx1z", "od -vc", "od -v -An -c", "busybox hexdump -vC",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(command)
			if _, err := exec.LookPath(words[0]); err != nil {
				t.Skipf("%s is not installed", words[0])
			}
			for _, secret := range []string{"hunter", `it's \ "$5" & <more>!`, "pä\tss\x01wörd"} {
				cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
				cmd.Env = append(cmd.Environ(), "LC_ALL=C")
				cmd.Stdin = strings.NewReader(strings.Repeat(secret+strings.Repeat(".", 65-len(secret)), 16) + secret)
				out, err := cmd.Output()
				require.NoError(t, err)
				m := masker(secret)
				for _, dump := range []string{string(out), strings.ReplaceAll(string(out), "\n", "\r\n")} {
					got := m.String(dump)
					require.Equal(t, 17, strings.Count(got, placeholder), "%q:\n%s", secret, got)
					require.Empty(t, harmless.ReplaceAllString(got, ""), "%q:\n%s", secret, got)
				}
			}
		})
	}
}

func TestSpacedHex(t *testing.T) {
	m := masker("hunter2")
	for _, text := range []string{
		"68 75 6e 74 65 72 32", "68:75:6E:74:65:72:32", "68:\n    75:6e:74:65:72:32",
		"68  ...h\n\t0x0010:  756e 7465 7232",
	} {
		assert.Equal(t, "<"+placeholder+">", m.String("<"+text+">"))
	}
	assert.Equal(t, placeholder+"  name\n", m.String("68756e74657232  name\n"), "no dump")
	const other = "h u n t e r 2, hun ter2, 68 75 6e 74 65 72 33"
	assert.Equal(t, other, m.String(other))
}

func TestPauseInADump(t *testing.T) {
	rows := strings.SplitAfter(hex.Dump([]byte("........hunter2-and-more")), "\n")
	m := masker("hunter2-and-more")
	const before = "00000000  2e 2e 2e 2e 2e 2e 2e 2e  "
	assert.Equal(t, []string{before, placeholder + "\n", ""}, paused(t, m, rows[0], rows[1]))
	assert.Equal(t, []string{before, rows[0][len(before):] + "$ ", ""}, paused(t, m, rows[0], "$ "))
}

// Each text has a wrong byte where one counts, and the right one where a lenient
// reader could take it instead.
func TestADumpHoldsOneGuessOnly(t *testing.T) {
	m := masker("hunter2")
	for gap, found := range map[string]bool{"  00\n 65": true, "  65\n 00": false, "\n00 65": false, " 00\n 65": false, "\n0000 65": false} {
		assert.Equal(t, found, m.Find([]byte("68 75 6e 74"+gap+" 72 32")) != nil, "%q", gap)
	}
}

func TestUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, secret := range awkwardSecrets() {
			if utf8.ValidString(secret) {
				text := must(unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("<" + secret + ">"))
				assert.Equal(t, "<"+placeholder+">", strings.ReplaceAll(masker(secret).String(text), "\x00", ""))
			}
		}
	}
}

func TestWhatIsKeptBackTellsNoLength(t *testing.T) {
	shown := func(secret string) int {
		var out strings.Builder
		must(masker(secret).Writer(&out).Write(make([]byte, 50_000)))
		return out.Len()
	}
	for length := 7; length <= 128; length++ {
		require.Equal(t, shown("hunter"), shown(strings.Repeat("x", length)))
	}
}
