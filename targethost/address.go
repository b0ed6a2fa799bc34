package targethost

import (
	"net"
	"net/netip"
	"os/user"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	defaultPort   = 22
	maxAddressLen = 1024
	maxHostLen    = 253
)

// An Address names an account on a server.
type Address struct {
	User string // empty means the local user's name
	Host string // a name in lower case, or an IP address with no brackets
	Port uint16 // zero means 22
}

// ParseAddress parses [user@]host[:port], with or without ssh:// in front. An
// IPv6 address stands in brackets. What the text leaves out stays zero, so that
// an ssh config can still supply it; see [Address.WithDefaults].
//
// Its errors are [ErrBadAddress]. They never quote the text, which may hold a
// password by mistake.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxAddressLen {
		return Address{}, badAddress("is longer than 1024 bytes")
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		if !strings.EqualFold(scheme, "ssh") {
			return Address{}, badAddress("has a scheme other than ssh://")
		}
		text = strings.TrimSuffix(rest, "/")
	}
	var address Address
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		address.User, text = text[:at], text[at+1:]
		if err := checkUser(address.User); err != nil {
			return Address{}, err
		}
	}
	host, port, err := splitPort(text)
	if err != nil {
		return Address{}, err
	}
	address.Port = port
	if address.Host, err = canonicalHost(host); err != nil {
		return Address{}, err
	}
	return address, nil
}

// WithDefaults returns a with the local user's name and port 22 where it has
// none. User stays empty on a computer that has no name for its user.
func (a Address) WithDefaults() Address {
	if a.Port == 0 {
		a.Port = defaultPort
	}
	if a.User == "" {
		if local, err := user.Current(); err == nil {
			a.User = local.Username[strings.LastIndexByte(local.Username, '\\')+1:] // Windows gives DOMAIN\name
		}
	}
	return a
}

// String returns a in the form that [ParseAddress] reads.
func (a Address) String() string {
	text := a.Host
	switch {
	case a.Port != 0:
		text = net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))
	case strings.Contains(a.Host, ":"):
		text = "[" + a.Host + "]"
	}
	if a.User != "" {
		text = a.User + "@" + text
	}
	return text
}

func checkUser(name string) error {
	switch {
	case name == "":
		return badAddress("has no user before its @")
	case strings.Contains(name, ":"):
		return fault.BadAddress.Errorf("the address seems to hold a password").
			Next("Write it as [user@]host[:port], and give the password with the sign-in")
	case name[0] == '-':
		return badAddress("has a user that starts with a dash, like an option")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isUnseen):
		return badAddress("has a space or a control character in its user")
	case strings.ContainsAny(name, "'`\";&<>|(){}/"):
		return badAddress("has shell syntax in its user")
	}
	return nil
}

func isUnseen(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }

func splitPort(text string) (host string, port uint16, err error) {
	host, digits, hasPort := strings.Cut(text, ":")
	if strings.HasPrefix(text, "[") {
		inside, rest, closed := strings.Cut(text[1:], "]")
		digits, hasPort = strings.CutPrefix(rest, ":")
		if !closed || (rest != "" && !hasPort) {
			return "", 0, badAddress("has brackets that do not enclose the host")
		}
		host = inside
	} else if strings.Contains(digits, ":") {
		return "", 0, fault.BadAddress.Errorf("the address has more than one colon").
			Next("Put an IPv6 address in brackets, as in [2001:db8::1]:22")
	}
	if !hasPort {
		return host, 0, nil
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return "", 0, badAddress("has a port that is not a number from 1 to 65535")
	}
	return host, uint16(number), nil
}

func canonicalHost(host string) (string, error) {
	if strings.Contains(host, ":") {
		ip, err := netip.ParseAddr(host)
		if err != nil || strings.ContainsFunc(ip.Zone(), isNotInName) {
			return "", badAddress("has no valid IPv6 address in its brackets")
		}
		return ip.String(), nil
	}
	host = strings.TrimSuffix(host, ".")
	switch {
	case host == "":
		return "", badAddress("has no host")
	case host[0] == '-':
		return "", badAddress("has a host that starts with a dash, like an option")
	case strings.ContainsFunc(host, isUnseen):
		return "", badAddress("has a space or a control character in its host")
	case strings.ContainsFunc(host, isNotInName):
		return "", badAddress("has a host with something other than ASCII letters, digits, dots, dashes and underscores")
	case len(host) > maxHostLen || strings.Contains("."+host+".", ".."):
		return "", badAddress("has a host name that is too long or has an empty part")
	}
	return strings.ToLower(host), nil
}

func isNotInName(r rune) bool {
	return r >= utf8.RuneSelf || (!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r))
}

func badAddress(cause string) error {
	return fault.BadAddress.Errorf("the address %s", cause).Next("Write it as [user@]host[:port]")
}
