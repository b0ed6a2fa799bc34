package knownhosts_test

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func need(tb testing.TB, program string) {
	tb.Helper()
	if _, err := exec.LookPath(program); err != nil {
		tb.Skipf("%s is not installed", program)
	}
}

// A decision is a list, a server's keys, and the result. The server is called
// box, unless the list has <ip>: it is then 127.0.0.1 on a port other than 22.
type decision struct {
	name, list string
	keys       []ssh.Signer // nil is allKeys
	want       error
}

func decisions() []decision {
	unknown, changed, revoked := knownhosts.ErrUnknown, knownhosts.ErrChanged, knownhosts.ErrRevoked
	const authority = "@cert-authority box <ca>\n"
	valid := certified(ca, nil)
	expired := certified(ca, func(c *ssh.Certificate) { c.ValidBefore = 1 })
	sha1CA := must(ssh.NewSignerWithAlgorithms(rsaKey.(ssh.AlgorithmSigner), []string{ssh.KeyAlgoRSA}))
	return []decision{
		{name: "empty", want: unknown},
		{name: "only ed25519 recorded", list: "box <ed>"},
		{name: "only ECDSA recorded", list: "box <ec>"},
		{name: "only RSA recorded", list: "box <rsa>"},
		{name: "another key", list: "box <old>", want: changed},
		{name: "another key beside a right one of another type", list: "box <old>\nbox <rsa>", want: changed},
		{name: "a type that the server lacks", list: "box <rsa>", keys: []ssh.Signer{edKey}, want: changed},
		{name: "two keys of one type", list: "box <old>\nbox <ed>"},
		{name: "comments, blanks and broken lines", list: "# box <old>\n\n  \nbox ssh-ed25519 AAAA\nbox\n@what box <old>\n\t box\t<ed> a comment\r\n"},
		{name: "a type that is not the key's", list: "box " + strings.Replace(keyText(edKey), "ssh-ed25519", "ssh-rsa", 1), want: unknown},
		{name: "a very long line", list: strings.Repeat("other,", 20_000) + "box <ed>"},
		{name: "letter case", list: "BoX <ed>"},
		{name: "wildcards", list: "b?x* <ed>"},
		{name: "negation", list: "*,!box <ed>", want: unknown},
		{name: "hashed", list: xknownhosts.HashHostname("box") + " <ed>"},
		{name: "hashed, another key", list: xknownhosts.HashHostname("box") + " <old>", want: changed},
		{name: "port", list: "[<ip>]:<port> <ed>"},
		{name: "port, another key", list: "[<ip>]:<port> <old>\n<ip> <ed>", want: changed},
		{name: "port, wildcards", list: "[<ip>*]:* <ed>"},
		{name: "another port", list: "[<ip>]:1 <ed>", want: unknown},
		{name: "no port, the same key", list: "<ip> <ed>"},
		{name: "no port, another key", list: "<ip> <old>", want: unknown},
		{name: "no port, an authority", list: "@cert-authority <ip> <ca>", keys: valid},
		{name: "no port, an authority, and an old key", list: "@cert-authority <ip> <ca>\n[<ip>]:<port> <old>", keys: valid},
		{name: "revoked", list: "box <ed>\n@revoked * <ed>", want: revoked},
		{name: "revoked for another host", list: "box <ed>\n@revoked other <ed>\n@revoked other broken"},
		{name: "an authority and a plain key", list: authority, want: unknown},
		{name: "the authority's own key", list: authority, keys: []ssh.Signer{ca}, want: unknown},
		{name: "certificate", list: authority, keys: valid},
		{name: "certificate beside an old key", list: authority + "box <old>", keys: valid},
		{name: "certificate, no authority", list: "box <ed>", keys: valid[:1]},
		{name: "another authority", list: authority, keys: certified(secondCA, nil), want: unknown},
		{name: "an authority as a host key", list: "box <ca>", keys: valid, want: changed},
		{name: "expired", list: authority, keys: expired, want: unknown},
		{name: "expired, key recorded", list: authority + "box <ed>", keys: expired},
		{name: "expired, another key recorded", list: authority + "box <old>", keys: expired, want: changed},
		{name: "not yet valid", list: authority, keys: certified(ca, func(c *ssh.Certificate) { c.ValidAfter = 1 << 40 }), want: unknown},
		{name: "for another name", list: authority, keys: certified(ca, func(c *ssh.Certificate) { c.ValidPrincipals = []string{"other"} }), want: unknown},
		{name: "for a user", list: authority, keys: certified(ca, func(c *ssh.Certificate) { c.CertType = ssh.UserCert }), want: unknown},
		{name: "a critical option", list: authority, keys: certified(ca, func(c *ssh.Certificate) {
			c.CriticalOptions = map[string]string{"source-address": "10.0.0.1"}
		}), want: unknown},
		{name: "signed with SHA-1", list: "@cert-authority box <rsa>", keys: certified(sha1CA, nil), want: unknown},
		{name: "revoked authority", list: authority + "box <ed>\n@revoked * <ca>", keys: valid, want: revoked},
		{name: "revoked key under a certificate", list: authority + "@revoked box <ed>", keys: valid, want: revoked},
	}
}

func TestDecidesAsSSHDoes(t *testing.T) {
	for _, test := range decisions() {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			if test.keys == nil {
				test.keys = allKeys
			}
			addr := serve(t, test.keys...)
			path := list(t, strings.NewReplacer("<ip>", "127.0.0.1", "<port>", strconv.Itoa(addr.Port)).Replace(test.list)+"\n")
			host, port, options := "127.0.0.1", uint16(addr.Port), []string{"UserKnownHostsFile=" + path}
			if !strings.Contains(test.list, "<ip>") {
				host, port, options = "box", 22, append(options, "HostKeyAlias=box")
			}
			_, dials, err := connect(t.Context(), knownhosts.Verifier{UserFiles: []string{path}}, addr, host, port)
			require.ErrorIs(t, err, test.want)
			assert.Equal(t, 1, dials)

			t.Run("ssh agrees", func(t *testing.T) {
				assert.Equal(t, test.want, askSSH(t, addr.Port, options))
			})
		})
	}
}

// ssh-keygen documents such a certificate as valid for every host.
func TestACertificateWithNoNamesVouchesForNoHost(t *testing.T) {
	need(t, "ssh-keygen")
	authority, key := list(t, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(secondCAKey, ""))))), list(t, "<ed>")
	if output, err := exec.Command("ssh-keygen", "-s", authority, "-h", "-I", "test", key).CombinedOutput(); err != nil {
		t.Skipf("this ssh-keygen makes no such certificate: %s", output)
	}
	cert, _, _, _, err := ssh.ParseAuthorizedKey(must(os.ReadFile(key + "-cert.pub")))
	require.NoError(t, err)
	v := knownhosts.Verifier{UserFiles: []string{list(t, "@cert-authority * <ca2>")}}
	require.NoError(t, verify(t.Context(), v, certified(secondCA, nil)[0]))
	require.ErrorIs(t, verify(t.Context(), v, must(ssh.NewCertSigner(cert.(*ssh.Certificate), edKey))), knownhosts.ErrUnknown)
}

func askSSH(t *testing.T, port int, options []string) error {
	t.Helper()
	need(t, "ssh")
	args := []string{"-F", os.DevNull, "-p", strconv.Itoa(port)}
	for _, option := range append(options, "GlobalKnownHostsFile="+os.DevNull, "IdentityFile="+os.DevNull, "IdentityAgent=none",
		"StrictHostKeyChecking=yes", "BatchMode=yes", "UpdateHostKeys=no", "CheckHostIP=no") {
		args = append(args, "-o", option)
	}
	output, _ := exec.CommandContext(t.Context(), "ssh", append(args, "127.0.0.1", "true")...).CombinedOutput()
	switch text := string(output); {
	case strings.Contains(text, "signed in"):
		return nil
	case strings.Contains(text, "REVOKED"):
		return knownhosts.ErrRevoked
	case strings.Contains(text, "HAS CHANGED"):
		return knownhosts.ErrChanged
	case strings.Contains(text, "host key is known"):
		return knownhosts.ErrUnknown
	default:
		return fmt.Errorf("ssh printed %q", text)
	}
}

func TestFindsTheLinesThatSSHKeygenFinds(t *testing.T) {
	need(t, "ssh-keygen")
	hosts := rapid.SampledFrom([]string{"a", "ab", "a.b", "b.a.b", "10.0.0.1", "2001:db8::1"})
	piece := rapid.SampledFrom([]string{"a", "A", "b", ".", "*", "*", "?", ",", ",!", "[", "]:", "]:2222", "[a]:2222", "10.0.0.1", "2001:DB8::1"})
	found := regexp.MustCompile(`found: line (\d+)`)
	path := list(t, "")
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for range 60 {
			names := strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(t, "names"), "")
			if rapid.IntRange(0, 4).Draw(t, "kind") == 4 {
				names = xknownhosts.HashHostname(fmt.Sprintf(rapid.SampledFrom([]string{"%s", "[%s]:2222"}).Draw(t, "form"), hosts.Draw(t, "hashed")))
			}
			fmt.Fprintln(&text, rapid.SampledFrom([]string{"", "", "@revoked", "@cert-authority", "#"}).Draw(t, "marker"), names, keyText(edKey))
		}
		require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
		host, port := hosts.Draw(t, "host"), rapid.SampledFrom([]uint16{22, 2222}).Draw(t, "port")
		name := host
		if port != 22 {
			name = "[" + host + "]:2222"
		}

		var want, got []string
		output, _ := exec.Command("ssh-keygen", "-F", name, "-f", path).Output() // status 1 is "none"
		for _, match := range found.FindAllSubmatch(output, -1) {
			want = append(want, string(match[1]))
		}
		records, err := knownhosts.Verifier{UserFiles: []string{path}}.Lookup(t.Context(), strings.ToUpper(host), port)
		require.NoError(t, err)
		for _, record := range records {
			got = append(got, strconv.Itoa(record.Line))
		}
		require.Equal(t, want, got)
	})
}

func BenchmarkHashedList(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		var text strings.Builder
		for i := range size {
			fmt.Fprintln(&text, xknownhosts.HashHostname(fmt.Sprint("host", i)), keyText(edKey))
		}
		path, last := list(b, text.String()), fmt.Sprint("host", size-1)
		b.Run(fmt.Sprint("hostlink/", size), func(b *testing.B) {
			for b.Loop() {
				require.Len(b, must(knownhosts.Verifier{UserFiles: []string{path}}.Lookup(b.Context(), last, 22)), 1)
			}
		})
		b.Run(fmt.Sprint("ssh-keygen/", size), func(b *testing.B) {
			need(b, "ssh-keygen")
			for b.Loop() {
				require.NoError(b, exec.Command("ssh-keygen", "-F", last, "-f", path).Run())
			}
		})
	}
}
