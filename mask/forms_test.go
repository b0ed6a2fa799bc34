package mask_test

import (
	"encoding/base64"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEntitiesAndDoubledCharacters(t *testing.T) {
	m := masker(`a"b'c<é$d%e{`)
	for name, text := range map[string]string{
		"XML":     `a&quot;b&apos;c&lt;é$d%e{`,
		"Python":  `a&quot;b&#x27;c&lt;&#233;$d%e{`,
		"PHP":     `a&quot;b&#039;c&lt;é$d%e{`,
		"Go":      `a&#34;b&#39;c&lt;é$d%e{`,
		".NET":    `a&#x22;b&#x27;c&#x3C;&#xE9;$d%e{`,
		"Compose": `a"b'c<é$$d%e{`,
		"systemd": `a"b'c<é$$d%%e{`,
		"CSV":     `a""b'c<é$d%e{`,
		"format":  `a"b'c<é$d%e{{`,
	} {
		assert.Equal(t, placeholder, m.String(text), name)
	}
}

func TestBase64Twice(t *testing.T) {
	for _, secret := range awkwardSecrets() {
		m := masker(secret)
		for inner := range 3 {
			for outer := range 3 {
				// Only the digits that hold no bit of the secret's own digits may stay.
				first, last := outer+inner*8/6, outer+((inner+len(secret))*8+5)/6
				digits := inBase64(`{"a`[:outer] + inBase64("me:"[:inner]+secret+"\n") + `"}`)
				for _, width := range []int{9, 76} {
					got := strings.ReplaceAll(m.String(wrap(digits, width, "\n")), "\n", "")
					require.Equal(t, digits[:first*8/6]+placeholder+digits[(last*8+5)/6:], got, "%q at %d, %d", secret, inner, outer)
				}
			}
		}
	}
}

func dumpInWords(t *testing.T, command, text string) string {
	t.Helper()
	words := strings.Fields(command)
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(text)
	return string(must(cmd.Output()))
}

func TestDumpsInWords(t *testing.T) {
	harmless := regexp.MustCompile(`(?m)^[0-9a-f]{7}|\[masked:pw\]|2e|00|\s`)
	for _, command := range []string{"hexdump -v", "od -v -x"} {
		if _, err := exec.LookPath(strings.Fields(command)[0]); err != nil {
			t.Skipf("%s is not installed", command)
		}
		for _, secret := range []string{"hunter", "hunter2", `it's \ "$5" & <more>!`} {
			dump := dumpInWords(t, command, strings.Repeat(secret+strings.Repeat(".", 65-len(secret)), 16)+secret)
			got := masker(secret).String(dump)
			require.Equal(t, 17, strings.Count(got, placeholder), got)
			require.Empty(t, harmless.ReplaceAllString(got, ""), got)
		}
	}
}

func TestFoldedAtAnyWidth(t *testing.T) {
	const secret = "k3Jx9 QpL'2Zr7Tt"
	for width := 1; width < 24; width++ {
		for _, lineBreak := range []string{"\n", "\r\n"} {
			got := masker(secret).String(wrap("pw is <"+secret+">", width, lineBreak))
			assert.Equal(t, "pw is <"+placeholder+">", strings.ReplaceAll(got, lineBreak, ""), width)
		}
	}
}

// Whatever is shown of a guess with one wrong character does not depend on how many
// others are right.
func TestNewFormsConfirmNoSingleCharacter(t *testing.T) {
	const secret = `hun"t$r2`
	m := masker(secret)
	for at := range len(secret) {
		guess := secret[:at] + "Z" + secret[at+1:]
		texts := []string{strings.NewReplacer(`"`, "&quot;", "$", "$$").Replace(guess), wrap(guess, 3, "\n")}
		for before := range 3 {
			texts = append(texts, inBase64(inBase64("..."[:before]+guess+"...")), dumpInWords(t, "od -x", "..."[:before]+guess))
		}
		for _, text := range texts {
			assert.Equal(t, text, m.String(text))
		}
	}
}
