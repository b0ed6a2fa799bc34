package connector

import (
	"bytes"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// namesOf returns the accounts and host names of a link and its jump hosts, each
// host also without its domain.
func namesOf(info targethost.Info, hostname string) []string {
	words, hosts := []string{}, []string{hostname}
	for hop := &info; hop != nil; hop = hop.Jump {
		words, hosts = append(words, hop.Address.User), append(hosts, hop.Address.Host)
	}
	for _, host := range hosts {
		if _, err := netip.ParseAddr(host); err != nil { // the broker masks addresses
			short, _, _ := strings.Cut(host, ".")
			words = append(words, host, short)
		}
	}
	return words
}

// findNames returns where any of the words stands in data as a whole word, in any
// letter case. Unlike a masker it takes names of any length, such as db1.
func findNames(data []byte, words []string) [][2]int {
	inWord := func(i int) bool {
		return i >= 0 && i < len(data) && data[i] < utf8.RuneSelf &&
			unicode.In(rune(data[i]), unicode.Letter, unicode.Digit)
	}
	var found [][2]int
	for _, name := range names.Set(words) {
		for start := 0; name != "" && start+len(name) <= len(data); start++ {
			if end := start + len(name); bytes.EqualFold(data[start:end], []byte(name)) && !inWord(start-1) &&
				!inWord(end) {
				found = append(found, [2]int{start, end})
			}
		}
	}
	return found
}
