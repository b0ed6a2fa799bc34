package mask_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

// passwords returns secrets of 6 to 25 characters, the first of them the shortest.
func passwords(count int) []mask.Secret {
	const characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_!@#$"
	random := rand.New(rand.NewPCG(1, 2))
	secrets := make([]mask.Secret, count)
	for i := range secrets {
		secrets[i].Name = fmt.Sprint(i)
		for range 6 + i%20 {
			secrets[i] = mask.NewSecret(secrets[i].Name, secrets[i].Reveal()+string(characters[random.IntN(len(characters))]))
		}
	}
	return secrets
}

func sourceCode(tb testing.TB) []byte {
	tb.Helper()
	var code []byte
	for _, name := range must(filepath.Glob("../internal/*/*/*.go")) {
		code = append(code, must(os.ReadFile(name))...)
	}
	require.NotEmpty(tb, code)
	return bytes.Repeat(code, 1+1<<20/len(code))
}

func BenchmarkWriter(b *testing.B) {
	code, random := sourceCode(b), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, count := range []int{1, 4, 50} {
		secrets := passwords(count)
		var nearMisses, pairs []string
		for _, secret := range secrets {
			nearMisses = append(nearMisses, secret.Reveal()[:len(secret.Reveal())-1]+" ")
			pairs = append(pairs, secret.Reveal(), secret.String())
		}
		m, replacer, text := mask.New(secrets...), strings.NewReplacer(pairs...), string(code)
		b.Run(fmt.Sprint(count, "/Replacer"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				must(replacer.WriteString(io.Discard, text))
			}
		})
		for _, input := range []struct {
			name string
			data []byte
		}{
			{"source", code},
			{"random", random},
			{"near misses", bytes.Repeat([]byte(strings.Join(nearMisses, "")), 100_000/count)},
			{"escapes", bytes.Repeat([]byte("\x1b[m"), 300_000)},
			{"coloured", []byte(strings.ReplaceAll(text, "err", colour("err")))},
		} {
			b.Run(fmt.Sprint(count, "/", input.name), func(b *testing.B) {
				b.SetBytes(int64(len(input.data)))
				w := m.Writer(io.Discard)
				for b.Loop() {
					must(w.Write(input.data))
				}
			})
		}
	}
}

// The inputs that repeat a few bytes are the worst that are known for some rule.
func BenchmarkFinder(b *testing.B) {
	const line = `10.0.0.7 - - [01/Mar/2026:10:00:04 +0000] "GET /v1/items?page=2 HTTP/1.1" 200 512 "https://example.com/" auth=ok` + "\n"
	inputs := map[string]string{"source": string(sourceCode(b)), "log": line}
	for _, text := range []string{"password=", "password:(", "key", "a:b@", "$1$", "sk-", "mysql ", "-----END PRIVATE KEY-----\n"} {
		inputs[text] = text
	}
	var tokens strings.Builder
	for f := newForge(1); tokens.Len() < 1<<20; {
		tokens.WriteString(strings.Repeat(line, 3) + "session_token=" + f.value("alnum") + "\n")
	}
	inputs["tokens"] = tokens.String()
	for name, text := range inputs {
		b.Run(name, func(b *testing.B) {
			data := bytes.Repeat([]byte(text), 1+1<<20/len(text))
			w := mask.New(passwords(2)...).WithPieces().WithFinder(mask.NewFinder(), mask.Source{}).Writer(io.Discard)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				must(w.Write(data))
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	for _, kind := range []string{"ed25519", "rsa"} {
		secrets := append(passwords(2), mask.NewSecret("key", keyFiles(newKey(kind))["OpenSSH"]))
		b.Run(kind+"/New", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mask.New(secrets...)
			}
		})
		m, output := mask.New(secrets...), []byte(" 06:19:15 up 12 days,  3:04,  1 user,  load average: 0.08, 0.03, 0.01\n")
		b.Run(kind+"/source", func(b *testing.B) {
			code, w := sourceCode(b), m.Writer(io.Discard)
			b.SetBytes(int64(len(code)))
			for b.Loop() {
				must(w.Write(code))
			}
		})
		b.Run(kind+"/Writer", func(b *testing.B) {
			for b.Loop() {
				w := m.Writer(io.Discard)
				must(w.Write(output))
				must(0, w.Close())
			}
		})
	}
}

func TestAllocations(t *testing.T) {
	m, code := mask.New(passwords(50)...), sourceCode(t)[:100_000]
	text, w := string(code), m.Writer(io.Discard)
	assert.Equal(t, 1, int(testing.AllocsPerRun(5, func() { m.String(text) })), "String")
	assert.Zero(t, testing.AllocsPerRun(5, func() { m.Bytes(code) }), "Bytes")
	must(w.Write(code))
	assert.Zero(t, testing.AllocsPerRun(5, func() { must(w.Write(code)) }), "a long stream")
	assert.Equal(t, 1, int(testing.AllocsPerRun(5, func() {
		w := m.Writer(io.Discard)
		must(w.Write(code[:100]))
		must(0, w.Close())
	})), "a short stream")
}

// Without a bound, each sequence in a long run would start a walk over the rest.
func TestColourBetweenTwoCharactersIsBounded(t *testing.T) {
	m := masker("hunter2")
	assert.Equal(t, placeholder, m.String("hun"+strings.Repeat("\x1b[m", 42)+"ter2"))
	assert.Empty(t, m.Find([]byte("hun"+strings.Repeat("\x1b[m", 43)+"ter2")))
}
