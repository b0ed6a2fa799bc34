package sshconfig

import (
	"net"
	"regexp"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

var (
	// plainWord is text that no shell acts on, quoted or not, and no program takes for an option.
	plainWord = regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:@+=,-]*$`)
	// jumpOption is one of the options that ProxyJump can say too, or needs no word for.
	jumpOption = regexp.MustCompile(`^-q*(?:([Wlp])(.*))?$`)
	sshProgram = regexp.MustCompile(`^([\w.:/\\-]*[/\\])?ssh(\.exe)?$`)
)

// proxyCommand fills in the tokens that ssh allows in a ProxyCommand. Only a shell
// knows how each is quoted, so a value that it could act on is refused.
func proxyCommand(line string, tokens map[string]string) (_ string, err error) {
	line = regexp.MustCompile(`%.?`).ReplaceAllStringFunc(line, func(token string) string {
		switch value := tokens[token]; {
		case token == "%%":
		case !strings.ContainsAny(token, "hknpr"):
			err = fault.BadAddress.Errorf("the ProxyCommand in your ssh config has the unknown token %s", token).
				Next("Write a percent sign as %%%%")
		case !plainWord.MatchString(value):
			err = fault.BadAddress.Errorf("%s in your ProxyCommand would hold a character that a shell acts on", token).
				Next("Write that value into the ProxyCommand itself, in quotes")
		}
		return tokens[token]
	})
	return line, err
}

// asJump returns [user@]host[:port] if line, with its tokens filled in, says no more
// than a ProxyJump to that host would: ssh -W to the destination, with -q, -l and -p.
func asJump(line, host, port string) (jump string, ok bool) {
	words := strings.Fields(line)
	if len(words) == 0 || !sshProgram.MatchString(words[0]) {
		return "", false
	}
	given := map[string]string{} // by the option's letter, and the jump host under ""
	for words = words[1:]; len(words) > 0; words = words[1:] {
		letter, value := "", words[0]
		if option := jumpOption.FindStringSubmatch(value); option != nil && value != "-" {
			if letter, value = option[1], option[2]; letter == "" {
				continue
			}
			if value == "" && len(words) > 1 {
				words, value = words[1:], words[1]
			}
		}
		if _, twice := given[letter]; twice {
			return "", false
		}
		given[letter] = unquote(value)
	}
	if to := given["W"]; to != host+":"+port && to != "["+host+"]:"+port {
		return "", false
	}
	delete(given, "W")
	for _, value := range given {
		if !plainWord.MatchString(value) {
			return "", false
		}
	}
	user, jump := given["l"], given[""]
	if at := strings.LastIndexByte(jump, '@'); at >= 0 {
		if user != "" { // which of the two counts depends on their order
			return "", false
		}
		user, jump = jump[:at], jump[at+1:]
	}
	if jump == "" || strings.Contains(jump, ",") {
		return "", false
	}
	jump = strings.TrimSuffix(net.JoinHostPort(jump, given["p"]), ":")
	return strings.TrimPrefix(user+"@"+jump, "@"), true
}

func unquote(word string) string {
	if last := len(word) - 1; last > 0 && word[0] == word[last] && (word[0] == '"' || word[0] == '\'') {
		return word[1:last]
	}
	return word
}
