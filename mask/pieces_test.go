package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/mask"
)

const cutSecret = "k3Jx9QpLm2Zr7TtV" // so a piece has 9 characters

func TestPiecesAreMaskedToTheEdgeOfTheLine(t *testing.T) {
	m := masker(cutSecret).WithPieces()
	for length := 1; length < len(cutSecret); length++ {
		head, tail := cutSecret[:length], cutSecret[len(cutSecret)-length:]
		text := "a\r\npw=" + head + ">\r\n<" + tail + " b\nc"
		want := "a\r\npw=" + placeholder + "\r\n" + placeholder + " b\nc"
		if length < 9 {
			want = text
		}
		assert.Equal(t, want, m.String(text))
		assert.Equal(t, text, masker(cutSecret).String(text), "a file's content")
	}
	assert.Equal(t, "a "+placeholder+" b", m.String("a "+cutSecret+" b"), "whole")
	assert.Equal(t, "a "+placeholder, m.String("a "+inBase64(cutSecret)[:16]), "encoded and then cut")
	assert.Equal(t, "hunter2", masker("hunter22").WithPieces().String("hunter2"), "a piece has eight characters")
}

func TestAWholeSecretIsNoPieceOfAnother(t *testing.T) {
	m := mask.New(mask.NewSecret("a", cutSecret+"-a"), mask.NewSecret("b", cutSecret+"-b")).WithPieces()
	assert.Equal(t, "x [masked:a] y [masked:b] z", m.String("x "+cutSecret+"-a y "+cutSecret+"-b z"))
}

func TestPiecesConfirmNoFurtherCharacter(t *testing.T) {
	m := masker(cutSecret).WithPieces()
	for known := range len(cutSecret) - 1 {
		for guess := '!'; guess <= '~' && known != 8; guess++ { // the ninth completes the one guess
			for _, text := range []string{
				fmt.Sprintf("a %s%c b\n", cutSecret[:known], guess),
				fmt.Sprintf("a %c%s b\n", guess, cutSecret[len(cutSecret)-known:]),
			} {
				want := text
				if known > 8 && strings.HasPrefix(text, "a "+cutSecret[:9]) {
					want = "a " + placeholder + "\n"
				} else if known > 8 {
					want = placeholder + " b\n"
				}
				require.Equal(t, want, m.String(text))
				require.Equal(t, want, strings.Join(paused(t, m, text), ""))
			}
		}
	}
}

func TestAKeyWhoseLinesAreCut(t *testing.T) {
	file := keyFiles(newKey("rsa"))["OpenSSH"]
	m, lines := mask.New(mask.NewSecret("pw", file)).WithPieces(), strings.Split(file, "\n")
	private := lines[len(lines)/2+2]
	assert.Equal(t, placeholder+"\n"+placeholder, m.String(private[:50]+"\n"+private[20:]))
	assert.Equal(t, lines[1][:50], m.String(lines[1][:50]), "the format's fixed start")
}

func TestNoChunkingChangesPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for range rapid.IntRange(1, 30).Draw(t, "parts") {
			at := rapid.IntRange(0, len(cutSecret)).Draw(t, "cut")
			gap := strings.Repeat(".", rapid.IntRange(0, 9000).Draw(t, "gap"))
			text += rapid.SampledFrom([]string{cutSecret[:at], cutSecret[at:], "\n", gap}).Draw(t, "part")
		}
		m := masker(cutSecret).WithPieces()
		require.Equal(t, m.String(text), stream(t, m, drawChunks(t, text)...))
		require.NotContains(t, m.String(text), cutSecret[:9])
		require.NotContains(t, m.String(text), cutSecret[7:])
	})
}

func TestAFinderConfirmsNoFurtherCharacterOfAPiece(t *testing.T) {
	finder := mask.NewFinder()
	m := masker(cutSecret).WithFinder(finder, mask.Source{})
	m.WithPieces().String("PASSWORD=" + cutSecret[:10]) // as head -c leaves it
	for _, guess := range []string{cutSecret[:10], cutSecret[:9] + "?"} {
		assert.Equal(t, "a "+guess, m.String("a "+guess))
		assert.Equal(t, "PASSWORD="+placeholder, m.String("PASSWORD="+guess))
	}
}
