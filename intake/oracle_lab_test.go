//go:build lab

package intake_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A setup is one ssh config for the host box, and the server that it leads to.
type setup struct {
	config string // lines under "Host box", ahead of the defaults; see [bench.expand] for its $WORDS
	sshd   string // the options of a server of its own, at $PORT; without any, that is the lab's OpenSSH
	user   string // whom both get in as; empty means admin

	fails   fault.Code // ssh fails too, and hostlink with this code
	refused fault.Code // ssh gets in, and the docs promise this refusal
	tunnel  fault.Code // the same, but only until tunnels are allowed
	says    string     // a part of the failure, or of the receipt's notes
	asks    int        // questions that each of the two puts to the person
}

const (
	keyThenCode = "AuthenticationMethods publickey,keyboard-interactive\nKbdInteractiveAuthentication yes\n#code"
	notJudged   = "was not judged by the network policy"
)

var setups = map[string]setup{
	// The config
	"an alias":             {},
	"User":                 {config: "User nopass", user: "nopass"},
	"Match":                {config: "Match originalhost box\nUser plain", user: "plain"},
	"Match exec":           {config: "Match exec \"test %n = box\"\nUser plain", user: "plain"},
	"Include":              {config: "Include $DIR/included", user: "nopass"},
	"Dropbear":             {config: fmt.Sprint("Port ", lab.Dropbear)},
	"an unknown option":    {config: "NoSuchOption yes", fails: fault.Failed, says: "nosuchoption"},
	"a closed port":        {config: "Port 9", fails: fault.Unreachable},
	"an unknown host key":  {config: "UserKnownHostsFile /dev/null", fails: fault.HostKeyUnknown},
	"a changed host key":   {config: "UserKnownHostsFile $DIR/wrong_hosts", fails: fault.HostKeyChanged},
	"no host key checking": {config: "UserKnownHostsFile /dev/null\nStrictHostKeyChecking no", refused: fault.HostKeyUnknown},
	"RevokedHostKeys":      {config: "RevokedHostKeys $DIR/stranger.pub", refused: fault.Unsupported},

	// Signing in
	"an RSA key":              {config: "IdentityFile $DIR/rsa", sshd: "AuthorizedKeysFile $DIR/rsa.pub"},
	"a certificate":           {config: "IdentityFile $DIR/rsa", sshd: "AuthorizedKeysFile none\nTrustedUserCAKeys $DIR/stranger.pub"},
	"a key that is wrong":     {sshd: "AuthorizedKeysFile none\nPasswordAuthentication no", fails: fault.SignInFailed},
	"none, with a banner":     {config: "User opendoor", sshd: "PermitEmptyPasswords yes\nUsePAM no\nBanner $DIR/banner", user: "opendoor"},
	"a key, then a code":      {sshd: keyThenCode, asks: 1},
	"a code alone":            {sshd: "AuthenticationMethods keyboard-interactive\nKbdInteractiveAuthentication yes\n#code", asks: 1},
	"a key, then a password":  {sshd: "AuthenticationMethods publickey,password", asks: 1},
	"a code at the jump host": {config: "Port 22\nProxyJump gate:$PORT", sshd: keyThenCode, asks: 1},

	// Algorithms
	"group16":                    {sshd: "KexAlgorithms diffie-hellman-group16-sha512"},
	"group exchange":             {sshd: "KexAlgorithms diffie-hellman-group-exchange-sha256"},
	"CTR and SHA-512":            {sshd: "Ciphers aes192-ctr\nMACs hmac-sha2-512"},
	"group1":                     {sshd: "KexAlgorithms diffie-hellman-group1-sha1", fails: fault.NoCommonAlgorithm, says: "KexAlgorithms +diffie-hellman-group1-sha1"},
	"group1, turned on":          {sshd: "KexAlgorithms diffie-hellman-group1-sha1", config: "KexAlgorithms +diffie-hellman-group1-sha1", says: "turned on: diffie-hellman-group1-sha1"},
	"group14 with SHA-1":         {sshd: "KexAlgorithms diffie-hellman-group14-sha1", fails: fault.NoCommonAlgorithm, says: "group14-sha1, and hostlink offers mlkem768x25519-sha256"},
	"CBC":                        {sshd: "Ciphers aes128-cbc", fails: fault.NoCommonAlgorithm, says: "it offers aes128-cbc"},
	"CBC, turned on":             {sshd: "Ciphers aes128-cbc\nMACs hmac-sha2-256", config: "Ciphers +aes128-cbc", says: "turned on: aes128-cbc"},
	"CBC, not needed":            {config: "Ciphers +aes128-cbc"},
	"CBC, for another host":      {sshd: "Ciphers aes128-cbc", config: "Host other\nCiphers +aes128-cbc", fails: fault.NoCommonAlgorithm},
	"an ssh-rsa host":            {sshd: "HostKeyAlgorithms ssh-rsa", fails: fault.NoCommonAlgorithm, says: "HostKeyAlgorithms +ssh-rsa"},
	"an ssh-rsa host, turned on": {sshd: "HostKeyAlgorithms ssh-rsa", config: "HostKeyAlgorithms +ssh-rsa", says: "turned on: ssh-rsa"},
	"UMAC alone":                 {sshd: "Ciphers aes128-ctr\nMACs umac-128@openssh.com", refused: fault.NoCommonAlgorithm},

	// Routes
	"ProxyJump":                 {config: "ProxyJump gate"},
	"two jump hosts":            {config: "ProxyJump gate,nopass@gate"},
	"ssh -W":                    {config: "ProxyCommand ssh -W %h:%p gate"},
	"ssh -q -l -p -W":           {config: "ProxyCommand ssh -q -l nopass -p 22 gate -W [%h]:%p"},
	"ssh -W with more":          {config: "ProxyCommand ssh -F $HOME/.ssh/config -W %h:%p gate", tunnel: fault.Unsupported, says: notJudged},
	"nc":                        {config: "ProxyCommand nc %h %p", tunnel: fault.Unsupported, says: notJudged},
	"an instance's id":          {config: "HostName i-0abc\nProxyCommand sh -c \"test %h = i-0abc && nc $NEAR %p\"", tunnel: fault.Unsupported, says: notJudged},
	"a command that fails":      {config: "ProxyCommand sh -c 'echo token expired >&2; exit 3'", tunnel: fault.Unsupported, fails: fault.Unreachable, says: "token expired"},
	"the jump host's name":      {config: "HostName inner.lab.test\nProxyJump gate", tunnel: fault.Unresolved, says: notJudged},
	"the jump host's localhost": {config: "HostName localhost\nProxyJump gate", tunnel: fault.AddressRefused, says: notJudged},
	"a local VM":                {config: "HostName 127.0.0.1\nPort $VM", tunnel: fault.AddressRefused, says: notJudged},
	"a local VM with a changed key": {
		config: "HostName localhost\nPort $VM\nUserKnownHostsFile $DIR/wrong_hosts", tunnel: fault.AddressRefused, fails: fault.HostKeyChanged,
	},
}

func TestLabWhatWorksForSSHWorksHere(t *testing.T) {
	setups := maps.Clone(setups)
	if lab.Newer() { // that system has no PAM module for codes
		maps.DeleteFunc(setups, func(_ string, s setup) bool { return strings.Contains(s.sshd, "#code") })
	}
	b := newBench(t, setups)
	for name, s := range setups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, want := b.home(t, name), cmp.Or(s.user, "admin")
			oracle := b.ssh(t, home)
			if s.fails == "" {
				require.Equal(t, want, oracle.user, oracle.said)
				require.Equal(t, s.asks, oracle.asked)
			} else {
				require.Empty(t, oracle.user)
			}

			got, err := b.hostlink(t, home, false)
			if s.tunnel != "" {
				require.ErrorIs(t, err, s.tunnel)
				require.Contains(t, withRemedy(err), "<tunnel >")
				got, err = b.hostlink(t, home, true)
			}
			if code := cmp.Or(s.fails, s.refused); code != "" {
				require.ErrorIs(t, err, code)
				assert.Contains(t, strings.ToLower(err.Error()), strings.ToLower(s.says))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, want, got.user)
			assert.Equal(t, s.asks, got.asked)
			assert.Contains(t, got.said, s.says)
			assert.Equal(t, s.says != "", strings.Contains(got.said, "the person"), got.said)
			assert.Equal(t, strings.Contains(s.sshd, "Banner"), strings.Contains(got.shown, "https://login.test/a"))
		})
	}
}

func TestNewerPenaltyIsNamed(t *testing.T) {
	if !lab.Newer() {
		t.Skip("it takes a current OpenSSH: run .ci/servers")
	}
	const name = "penalties"
	b := newBench(t, map[string]setup{name: {sshd: "AuthorizedKeysFile none\nPerSourcePenalties authfail:10m min:1s"}})
	home := b.home(t, name)
	require.Eventually(t, func() bool {
		_, err := b.hostlink(t, home, false)
		return errors.Is(err, fault.Unreachable) && strings.Contains(err.Error(), "PerSourcePenalties")
	}, time.Minute, 100*time.Millisecond)
}
