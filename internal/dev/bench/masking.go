//go:build linux

package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
)

// chunk is how much of a stream arrives at a time.
const chunk = 32 * kib

// maskedSource masks the lab's own sign-in. The peer looks for the plain values
// alone and gets the text in one piece.
func maskedSource(size int) sides {
	return func(s *scene) []side {
		secrets := []mask.Secret{mask.NewSecret("key", read(keyFile())), mask.NewSecret("password", password())}
		input := planted(s.bytes(text, size), secrets[1])
		replacer := plainReplacer(secrets)
		return []side{
			timed("", masking(secrets, input)),
			timed("`strings.Replacer`", filtering(replacer.Replace(input), func(w io.Writer) { must(replacer.WriteString(w, input)) })),
		}
	}
}

// planted puts a secret in the middle, so that a filter that does nothing is wrong.
func planted(input string, secret mask.Secret) string {
	return input[:len(input)/2] + " " + secret.Reveal() + " " + input[len(input)/2:]
}

func plainReplacer(secrets []mask.Secret) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret.Reveal(), "[masked:"+secret.Name+"]")
	}
	return strings.NewReplacer(pairs...)
}

func masking(secrets []mask.Secret, input string) task {
	masker, data := mask.New(secrets...), []byte(input)
	return filtering(plainReplacer(secrets).Replace(input), func(dst io.Writer) {
		w := masker.Writer(dst)
		for piece := range slices.Chunk(data, chunk) {
			must(w.Write(piece))
		}
		check(w.Close())
	})
}

// filtering times a filter into nothing, and then runs it again to see what it writes.
func filtering(want string, filter func(io.Writer)) task {
	var got bytes.Buffer
	return func() step {
		return step{func() { filter(io.Discard) }, func() {
			got.Reset()
			filter(&got)
			expectSame(got.String(), want)
		}}
	}
}

// nearMisses is input made of each secret without its last character.
const nearMisses content = "near misses"

// maskingOf masks count secrets of 6 to 25 characters, the first of them the shortest.
func maskingOf(count int, c content) func(*scene, int) task {
	return func(s *scene, size int) task {
		secrets := make([]mask.Secret, count)
		var misses strings.Builder
		for i := range secrets {
			secrets[i] = mask.NewSecret(fmt.Sprint("s", i), rand.Text()[:6+i%20])
			misses.WriteString(secrets[i].Reveal()[:5+i%20] + ". ")
		}
		if c == nearMisses {
			return masking(secrets, planted(strings.Repeat(misses.String(), size/misses.Len()), secrets[0]))
		}
		return masking(secrets, planted(s.bytes(c, size), secrets[0]))
	}
}
