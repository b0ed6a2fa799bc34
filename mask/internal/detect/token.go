package detect

import "strings"

var (
	tokenByte  = classOf(alphanum + "_-")
	dottedByte = classOf(alphanum + "_-.")
	hookByte   = classOf(alphanum + "_-/")
	hashByte   = classOf(alphanum + "./+=$,")
	scramByte  = classOf(alphanum + "+/=$:")
)

// A shape is a secret that announces itself by a prefix.
type shape struct {
	prefixes string // parted by spaces
	body     *class
	least    int // bytes in the body
}

func tokenTriggers() []trigger {
	return shapeTriggers(Token, []shape{
		{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", tokenByte, 30},       // GitHub
		{"glpat- glrt- gldt- glptt- glsa_ glc_", dottedByte, 20},      // GitLab, Grafana
		{"xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", tokenByte, 20},        // Slack
		{"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", tokenByte, 20}, // Stripe
		{"sk-", tokenByte, 32},                            // OpenAI, Anthropic
		{"AKIA ASIA", classOf(upperCase + decimal), 16},   // AWS
		{"AIza GOCSPX- ya29.", tokenByte, 28},             // Google
		{"npm_ pypi- rubygems_ dckr_pat_", tokenByte, 26}, // registries
		{"hf_ gsk_ dop_v1_ doo_v1_ shpat_ shpss_ lin_api_ sntrys_ tskey- xkeysib- PMAK-", tokenByte, 30},
		{"hvs. hvb. dp.pt. dp.st.", dottedByte, 24}, // Vault, Doppler
		{"SG.", dottedByte, 60}, // SendGrid
		{"eyJ", dottedByte, 60}, // a JSON web token
		{"AGE-SECRET-KEY-1", alphanumeric, 58},
		{"hooks.slack.com/services/ discord.com/api/webhooks/", hookByte, 40},
	})
}

func hashTriggers() []trigger {
	return shapeTriggers(Hash, []shape{
		{"$1$ $5$ $6$ $7$ $y$ $gy$ $2a$ $2b$ $2y$ $apr1$ $P$ $H$ $S$", hashByte, 22},
		{"$argon2 $scrypt$ $pbkdf2 pbkdf2_sha256$ {SHA} {SSHA} {SSHA512}", hashByte, 26},
		{"SCRAM-SHA-256$", scramByte, 60},
	})
}

func shapeTriggers(kind Kind, shapes []shape) (all []trigger) {
	for _, sh := range shapes {
		for prefix := range strings.FieldsSeq(sh.prefixes) {
			all = append(all, trigger{prefix, func(s *scan, at int) { s.shaped(at, prefix, sh, kind) }})
		}
	}
	return all
}

func (s *scan) shaped(at int, prefix string, sh shape, kind Kind) {
	data, body := s.data, at+len(prefix)
	afterEscape := at >= 2 && data[at-2] == '\\'
	inWord := letter[prefix[0]] && alphanumeric.at(data, at-1) && !afterEscape
	if at < s.shapedEnd || inWord || !hasPrefix(data[at:], prefix) {
		return
	}
	end := sh.body.after(data, body, maxValue)
	s.runsTo(at, end)
	for end > body && (data[end-1] == '.' || data[end-1] == ',') && kind == Token { // a sentence's end
		end--
	}
	text := data[body:end]
	found := len(text) >= sh.least && (isScrambled(text) || hasLongRun(text) ||
		!lower.some(text) && alphanumeric.all(text))
	if prefix == "eyJ" { // which starts any JSON in base64
		found = found && strings.Count(string(text), ".") >= 2
	}
	if found || len(text) > longValue {
		s.shapedEnd = end
	}
	if found && !repeatsOneByte(text) && !hasSuffix(text, "EXAMPLE") {
		if strings.HasSuffix(prefix, "/") { // an address, and then its secret
			at = body
		}
		s.add(at, end, kind, true)
	}
}

// hasLongRun reports whether text holds 20 letters and digits in a row, with both
// cases, which no word does.
func hasLongRun(text []byte) bool {
	for at := 0; at < len(text); at++ {
		end := alphanumeric.after(text, at, len(text))
		if run := text[at:end]; len(run) >= 20 && lower.some(run) && upper.some(run) {
			return true
		}
		at = end
	}
	return false
}
