package detect

import "strings"

const maxName = 64

// A strength says how sure a name is to stand for a secret, and so how much its
// value must look like one.
type strength uint8

const (
	noSecret   strength = iota
	ifRandom            // as for "key", which is far more often a map's
	ifMixed             // as for "token", which is also a parser's
	whatsoever          // as for "password"
)

// An ending is the last letters of a name, without separators.
type ending struct {
	text     string
	kind     Kind
	strength strength
}

// The first ending that fits counts.
var endings = []ending{
	{text: "proxypass"}, {text: "cgipass"}, {text: "wsgipass"}, {text: "grpcpass"}, {text: "bypass"},
	{text: "compass"}, {text: "askpass"}, {text: "firstpass"}, {text: "oldpwd"}, {text: "nopasswd"},
	{text: "kpasswd"},
	{text: "publickey"}, {text: "pubkey"}, {text: "hostkey"}, {text: "gpgkey"}, {text: "cachekey"},
	{text: "sitekey"}, {text: "publishablekey"}, {text: "idempotencykey"}, {text: "websocketkey"},
	{text: "pagetoken"}, {text: "nexttoken"}, {text: "continuationtoken"}, {text: "publickeytoken"},

	{"password", Password, whatsoever}, {"passwd", Password, whatsoever}, {"passphrase", Password, whatsoever},
	{"requirepass", Password, whatsoever}, {"masterauth", Password, whatsoever}, {"psk", Password, whatsoever},
	{"rootpw", Password, whatsoever}, {"bindpw", Password, whatsoever}, {"authtok", Password, whatsoever},
	{"pwd", Password, ifMixed}, {"pw", Password, ifMixed}, {"pass", Password, ifMixed},
	{"secret", Secret, ifMixed}, {"secretkeybase", Secret, ifMixed}, {"token", Token, ifMixed},
	{"authorization", Token, ifRandom}, {"auth", Token, ifRandom},
	{"credentials", Secret, ifRandom}, {"credential", Secret, ifRandom}, {"salt", Secret, ifRandom},
	{"secretkey", Key, ifMixed}, {"apikey", Key, ifMixed}, {"accesskey", Key, ifMixed},
	{"privatekey", Key, ifMixed}, {"presharedkey", Key, ifMixed}, {"encryptionkey", Key, ifMixed},
	{"masterkey", Key, ifMixed}, {"appkey", Key, ifMixed}, {"authkey", Key, ifMixed},
	{"keydata", Key, ifRandom}, {"key", Key, ifRandom}, {"apikeys", Key, ifRandom},
	{"secrets", Secret, ifRandom}, {"cookie", Token, ifRandom},
}

// describing are the last words of names that tell about a secret and hold none.
var describing = wordSet(`file path dir url uri id ids name names type length len size ref arn hint prefix
	header endpoint version format algorithm method policy fingerprint checksum digest sha hex env command cmd pub`)

func nameTriggers() (all []trigger) {
	const words = "pass pwd psk rootpw bindpw _pw secret token key auth credential salt cookie"
	for text := range strings.FieldsSeq(words) {
		all = append(all, trigger{text, (*scan).named})
	}
	return all
}

// A name is what stands before a value, as in DB_PASSWORD or --api-key.
type name struct {
	start, end int
	kind       Kind
	strength   strength
	// shouted says that it is in capitals, as a variable of the environment is.
	shouted bool
}

var numbering = classOf(decimal + "_")

// readName judges the name at data[start:end].
func readName(data []byte, start, end int) name {
	text := data[start:max(start, numbering.before(data, end, maxName))]
	n := name{start: start, end: end, shouted: !lower.some(text)}
	e, known := endingOf(text)
	if before := len(text) - len("_pw"); e.text == "pw" && (before < 0 || text[before] != '_') {
		e, known = ending{}, false // so short an ending counts only as a word of its own
	}
	if cut := alphanumeric.before(text, len(text), maxName) - 1; !known && cut > 0 && !inSet(describing, text[cut+1:]) {
		// One more word may say which secret it is, as in DB_PASSWORD_STAGING.
		if e, _ = endingOf(text[:cut]); e.strength > ifRandom {
			e.strength--
		} else {
			e.strength = noSecret
		}
		n.kind, n.strength = e.kind, e.strength
		return n
	}
	n.kind, n.strength = e.kind, e.strength
	rest := text[:max(0, len(text)-len(e.text))]
	ownWord := len(rest) > 0 && !letter[rest[len(rest)-1]]
	switch short := e.text == "pass" || e.text == "pwd" || e.text == "pw"; {
	case !alphanumeric.some(rest) && (n.shouted && short || !n.shouted && (e.text == "key" || e.text == "salt")):
		n.strength = noSecret // a map's key, the working folder, a test that passed
	case short && (ownWord || n.shouted && len(rest) <= len("ADMIN")), !short && e.strength == ifMixed && n.shouted:
		n.strength = whatsoever
	case short && n.shouted:
		n.strength = noSecret
	}
	return n
}

func endingOf(text []byte) (ending, bool) {
	var room [2 * maxName]byte
	letters := room[:0]
	for _, b := range text {
		if alphanumeric[b] {
			letters = append(letters, b|foldBit)
		}
	}
	for _, e := range endings {
		if last := len(letters) - 1; last >= 0 && letters[last] == e.text[len(e.text)-1] && hasSuffix(letters, e.text) {
			return e, true
		}
	}
	return ending{}, false
}
