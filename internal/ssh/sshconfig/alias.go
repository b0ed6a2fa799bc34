package sshconfig

import "strings"

// AsTyped gives host back the letter case that it had in the address typed, since
// ssh tells the aliases Box and box apart.
func AsTyped(host, typed string) string {
	for end := len(typed); end >= len(host); end-- {
		if part := typed[end-len(host) : end]; strings.EqualFold(part, host) {
			return part
		}
	}
	return host
}
