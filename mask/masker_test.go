package mask_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

func TestOverlaps(t *testing.T) {
	m := mask.New(
		mask.NewSecret("a", "abcdefgh"),
		mask.NewSecret("b", "efghijkl"),
		mask.NewSecret("inner", "bcdefg"),
		mask.NewSecret("twin", "abcdefgh"),
		mask.NewSecret("run", "zzzzzz"),
	)
	for text, want := range map[string]string{
		"<abcdefghijkl>":             "<[masked:a]>",
		"<abcdefgh>":                 "<[masked:a]>",
		"<abcdefgX>":                 "<a[masked:inner]X>",
		"<abcdefghijk>":              "<[masked:a]ijk>",
		"abcdefghabcdefgh":           "[masked:a][masked:a]",
		strings.Repeat("z", 200_000): "[masked:run]",
	} {
		assert.Equal(t, want, m.String(text))
		assert.Equal(t, want, stream(t, m, text))
	}
}

func TestShortSecretsAreLeftAlone(t *testing.T) {
	for _, value := range []string{"", "12345", "äöüßé"} {
		assert.False(t, mask.NewSecret("", value).Maskable())
		m := masker(value)
		assert.Equal(t, "x"+value, m.String("x"+value))
		assert.Equal(t, "x"+value, stream(t, m, "x", value))
		assert.Empty(t, m.Placeholders())
	}
	assert.Equal(t, "text", new(mask.Masker).String("text"))
}

func TestLineEndsDoNotHideASecret(t *testing.T) {
	assert.Equal(t, "a "+placeholder+" b", masker("hunter2\r\n").String("a hunter2 b"))
	assert.Equal(t, placeholder, masker("one\ntwo\nthree").String("one\r\ntwo\r\nthree"))
	assert.Equal(t, placeholder, masker("one\r\ntwo\r\nthree").String("one\ntwo\nthree"))
}

func TestFindAndPlaceholders(t *testing.T) {
	m := mask.New(mask.NewSecret("a", "first-one"), mask.NewSecret("b", "second-one"))
	data := []byte("x second-one first-one")
	assert.Equal(t, []mask.Span{{Start: 2, End: 12, Placeholder: "[masked:b]"}, {Start: 13, End: 22, Placeholder: "[masked:a]"}}, m.Find(data))
	assert.Equal(t, []string{"[masked:a]", "[masked:b]"}, m.Placeholders())

	first, ok := m.Placeholder(m.Bytes(data))
	assert.True(t, ok)
	assert.Equal(t, "[masked:b]", first)
	assert.Equal(t, "x second-one first-one", string(data))
	_, ok = m.Placeholder([]byte("[masked:other]"))
	assert.False(t, ok)
}

func TestHoldersNeverPrintASecret(t *testing.T) {
	secret := mask.NewSecret("pw", "hunter2")
	m := mask.New(secret)
	w := m.Writer(new(bytes.Buffer))
	_, err := w.Write([]byte(secret.Reveal()))
	require.NoError(t, err)

	var out bytes.Buffer
	for _, holder := range []any{secret, &secret, []mask.Secret{secret}, struct{ S mask.Secret }{secret}, struct{ s mask.Secret }{secret}, m, *m, w} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]q %[1]x %[1]d\n", holder)
		require.NoError(t, json.NewEncoder(&out).Encode(holder))
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "holder", holder)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "holder", holder)
	}
	for _, leak := range []string{"hunter2", "68756e746572", "104 117 110", "0x68, 0x75"} {
		assert.NotContains(t, out.String(), leak)
	}
}
