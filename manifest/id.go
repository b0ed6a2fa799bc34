package manifest

import "strings"

const (
	maxID  = 64
	idRule = "a host's id has 1 to 64 ASCII letters, digits, '-', '_' or '.', starts with a letter or digit, " +
		"and has no '..'"

	digits       = "0123456789"
	alphanumeric = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// CheckID returns nil if id is safe in a file name on every system. Its error
// does not repeat the id, which may be an address with a password in it.
func CheckID(id string) error {
	if !isID(id) {
		return ErrBadManifest.Errorf(idRule).Next("Choose an id such as server")
	}
	return nil
}

func isID(id string) bool {
	return id != "" && len(id) <= maxID && strings.Contains(alphanumeric, id[:1]) &&
		strings.Trim(id, alphanumeric+"-_.") == "" && !strings.Contains(id, "..")
}

// checkTargets applies the rules for a run's ids, and returns those that are
// ids, each once.
func checkTargets(targets []located, maxHosts int, found *findings) []located {
	var valid []located
	byFileName := map[string]string{} // file systems may ignore letter case
	for _, target := range targets {
		id := target.text
		other, taken := byFileName[strings.ToLower(id)]
		switch {
		case !isID(id):
			found.errorf(target.line, idRule)
			continue
		case other == id:
			found.errorf(target.line, "the target host %s is listed twice", id)
			continue
		case taken:
			found.errorf(target.line, "%s and %s differ only in letter case, so their logs could be one file", other,
				id)
		default:
			byFileName[strings.ToLower(id)] = id
		}
		valid = append(valid, target)
	}
	for _, target := range valid {
		if other, ok := byFileName[shellLogOwner(strings.ToLower(target.text))]; ok {
			found.errorf(target.line, "the log of %[1]s, host-%[1]s.log, "+
				"could also be a shell transcript of %[2]s, so one needs another id", target.text, other)
		}
	}
	if len(valid) > maxHosts {
		found.errorf(valid[maxHosts].line, "there are %d target hosts, and the limit is %d", len(valid), maxHosts)
	}
	return valid
}

// shellLogOwner returns X for an id of the form X-shell-N, and otherwise "".
func shellLogOwner(id string) string {
	stem := strings.TrimRight(id, digits)
	if owner, ok := strings.CutSuffix(stem, "-shell-"); ok && stem != id {
		return owner
	}
	return ""
}
