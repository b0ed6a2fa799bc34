package targethost_test

import (
	"os/user"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]targethost.Address{
		"box":                           {Host: "box"},
		" Admin@Box.Example.COM.:2222 ": {User: "Admin", Host: "box.example.com", Port: 2222}, //nolint:gocritic // the spaces are the case
		"ssh://admin@box:2222":          {User: "admin", Host: "box", Port: 2222},
		"SSH://box/":                    {Host: "box"},
		"[2001:DB8::1]:22":              {Host: "2001:db8::1", Port: 22},
		"root@[2001:db8::1]":            {User: "root", Host: "2001:db8::1"},
		"[box]:2222":                    {Host: "box", Port: 2222},
		"ann@corp.example@db_1":         {User: "ann@corp.example", Host: "db_1"},
		`CORP\ann@0x7f.1`:               {User: `CORP\ann`, Host: "0x7f.1"},
	} {
		got, err := targethost.ParseAddress(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
}

func TestParseAddressNamesTheCauseAndNeverTheText(t *testing.T) {
	for text, cause := range map[string]string{
		"":                          "no host",
		"@box":                      "no user",
		"2001:db8::1:22":            "brackets",
		"[2001:db8::1":              "brackets",
		"[2001:db8::zz]":            "IPv6",
		"box:0":                     "port",
		"box:":                      "port",
		"box:65536":                 "port",
		"box:hunter2":               "port",
		"-oProxyCommand=x":          "dash",
		"-l@box":                    "dash",
		"bo\x1bx":                   "control character",
		"ad\nmin@box":               "control character",
		"`hunter2`@box":             "shell syntax",
		"böx":                       "ASCII",
		"a..b":                      "empty part",
		"admin:hunter2@box":         "password",
		"ssh://admin:hunter2@x@box": "password",
		"http://box":                "scheme",
		strings.Repeat("a", 2000):   "longer",
	} {
		_, err := targethost.ParseAddress(text)
		require.ErrorIs(t, err, targethost.ErrBadAddress, text)
		assert.Contains(t, err.Error(), cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAddressDefaults(t *testing.T) {
	local, err := user.Current()
	require.NoError(t, err)
	assert.Equal(t, targethost.Address{User: local.Username, Host: "box", Port: 22}, targethost.Address{Host: "box"}.WithDefaults())
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"Admin@Box.:2222", "ssh://a@[fe80::1%eth0]:22/", "a:b@c", "[box]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := targethost.ParseAddress(text)
		if err != nil {
			require.ErrorIs(t, err, targethost.ErrBadAddress)
			return
		}
		again, err := targethost.ParseAddress(address.String())
		require.NoError(t, err)
		assert.Equal(t, address, again)
		assert.False(t, strings.HasPrefix(address.User, "-") || strings.HasPrefix(address.Host, "-"))
		assert.NotRegexp(t, `[\x00-\x20\x7f]`, address.String())
	})
}
