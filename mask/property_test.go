package mask_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/mask"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// drawSecret draws from few characters, so that secrets overlap and repeat.
func drawSecret(t *rapid.T) string {
	return rapid.StringOfN(rapid.RuneFrom([]rune(`XY'\% é/`)), 6, 12, -1).Draw(t, "secret")
}

func drawForm(t *rapid.T, secret string) string {
	width := rapid.IntRange(1, 20).Draw(t, "width")
	form := rapid.SampledFrom([]string{
		secret, jsonString(secret), url.QueryEscape(secret), strings.ReplaceAll(secret, "'", `'\''`),
		wrap(hex.EncodeToString([]byte(secret)), width, "\n"),
		wrap(base64.StdEncoding.EncodeToString([]byte("ab"[:width%3]+secret)), width, "\r\n"),
	}).Draw(t, "form")
	if rapid.Bool().Draw(t, "coloured") {
		at := rapid.IntRange(0, len(form)-1).Draw(t, "at")
		form = form[:at] + colour(form[at:at+1]) + form[at+1:]
	}
	return form
}

// drawCase returns a masker and text full of its secrets and of parts of them.
func drawCase(t *rapid.T) (m *mask.Masker, secrets []string, text string) {
	secrets = []string{drawSecret(t), drawSecret(t)}
	for range rapid.IntRange(1, 30).Draw(t, "parts") {
		secret := rapid.SampledFrom(secrets).Draw(t, "which")
		shifted := []byte(strings.Repeat(".", rapid.IntRange(0, 15).Draw(t, "shift")) + secret)
		form := rapid.SampledFrom([]string{
			drawForm(t, secret), hex.Dump(shifted), wrap(base64.StdEncoding.EncodeToString(shifted), 12, "\n    "),
		}).Draw(t, "layout")
		text += rapid.SampledFrom([]string{
			form, form[:len(form)/2], form[len(form)/2:], strings.Repeat(".", rapid.IntRange(0, 6000).Draw(t, "gap")),
		}).Draw(t, "part")
	}
	return mask.New(mask.NewSecret("a", secrets[0]), mask.NewSecret("b", secrets[1])), secrets, text
}

func drawChunks(t *rapid.T, text string) []string {
	var chunks []string
	most := rapid.SampledFrom([]int{3, 40, 3000}).Draw(t, "most")
	for _, size := range rapid.SliceOfN(rapid.IntRange(1, most), 200, 200).Draw(t, "sizes") {
		size = min(size, len(text))
		chunks, text = append(chunks, text[:size]), text[size:]
	}
	return append(chunks, text)
}

func TestEveryFormIsFoundAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := drawSecret(t)
		// Around the size of the pieces that are searched one at a time.
		before := strings.Repeat(".", 64<<10-rapid.IntRange(-3, 80).Draw(t, "before"))
		text := before + drawForm(t, secret) + "."
		got := masker(secret).String(text)
		require.Regexp(t, `^[YWJ0-9a-z\r\n\x1b\[;K]*\[masked:pw\][=\r\n\x1b\[0-9;mK]*\.$`, strings.TrimPrefix(got, before))
		require.Equal(t, got, stream(t, masker(secret), text))
	})
}

func TestNoChunkingChangesTheOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, _, text := drawCase(t)
		require.Equal(t, m.String(text), stream(t, m, drawChunks(t, text)...))
	})
}

func TestNoSecretIsLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, secrets, text := drawCase(t)
		for _, out := range []string{m.String(text), strings.Join(paused(t, m, drawChunks(t, text)...), "")} {
			require.NotContains(t, out, secrets[0])
			require.NotContains(t, out, secrets[1])
			// A placeholder's own letters may by chance complete a part of a secret.
			require.Empty(t, m.Find([]byte(strings.ReplaceAll(out, "[masked:", "\x01"))))
		}
	})
}

func TestTextWithoutASecretIsUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, secrets, text := drawCase(t)
		m := masker(secrets[0] + "Z")
		require.Equal(t, text, m.String(text))
		require.Equal(t, text, strings.Join(paused(t, m, drawChunks(t, text)...), ""))
	})
}

func TestReachMakesAWindowExact(t *testing.T) {
	covered := func(m *mask.Masker, text string) []bool {
		bytes := make([]bool, len(text))
		for _, span := range m.Find([]byte(text)) {
			for at := span.Start; at < span.End; at++ {
				bytes[at] = true
			}
		}
		return bytes
	}
	rapid.Check(t, func(t *rapid.T) {
		m, _, text := drawCase(t)
		start := rapid.IntRange(0, len(text)).Draw(t, "start")
		end := rapid.IntRange(start, len(text)).Draw(t, "end")
		from, to := max(0, start-m.Reach()), min(len(text), end+m.Reach())
		require.Equal(t, covered(m, text)[start:end], covered(m, text[from:to])[start-from:end-from])
	})
}

func FuzzMasker(f *testing.F) {
	for _, secret := range awkwardSecrets() {
		f.Add(secret, colour(secret[:3])+jsonString(secret), uint16(4))
	}
	f.Add(keyFiles(newKey("p256"))["OpenSSH"], "b3BlbnNzaC1r", uint16(100))
	f.Add(keyFiles(newKey("p256"))["PKCS #8"], "MIGHAgEA", uint16(100))
	f.Fuzz(func(t *testing.T, secret, noise string, cut uint16) {
		if !(mask.NewSecret("", secret)).Maskable() || len(secret) > 1000 {
			t.Skip()
		}
		m, padding := masker(secret), strings.Repeat(".", int(cut)%2000)
		text := noise + secret + padding + noise
		at := int(cut) % len(text)
		require.Equal(t, m.String(text), stream(t, m, text[:at], text[at:]))
		require.NotEmpty(t, m.Find([]byte(text)))
		require.Contains(t, strings.Join(paused(t, m, text[:at], text[at:]), ""), placeholder)
	})
}
